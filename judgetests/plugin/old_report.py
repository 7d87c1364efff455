"""Withdraws the last run's report as soon as this run is known to be one of suites. Every pytest run imports this."""

import os
from itertools import filterfalse
from pathlib import Path

import pytest

from judgetests.plugin.options import folder_option, paths_among, resume_command, runs_no_test, this_command
from judgetests.plugin.processes import Processes
from judgetests.results import unfinished
from judgetests.suite.detect import is_suite


def withdraw_if_suites_are_asked_for(config: pytest.Config) -> None:
    """Called before a conftest file or a wrong flag can end the run. A run of other tests leaves the report alone."""
    options, here = config.known_args_namespace, config.invocation_params.dir
    if runs_no_test(options):
        return
    default_paths = (config.getini("testpaths") if here == config.rootpath else None) or ["."]
    asked = paths_among(config, options.file_or_dir or default_paths)
    if any(map(is_suite, asked)) or any(
        suite.is_relative_to(path) for suite in _reported_suites(config) for path in asked
    ):
        _withdraw(config)


def withdraw_if_a_path_is_mistyped(config: pytest.Config) -> None:
    """pytest will run nothing, and the path may have been meant for suites.

    This needs the fully parsed arguments. Until conftest files load, the value of a flag of theirs looks like a path.
    """
    if runs_no_test(config.option) or config.getoption("pyargs"):
        return
    absent = filterfalse(os.path.exists, paths_among(config, config.args))
    if any(path.suffix != ".py" for path in absent) and _reported_suites(config):
        _withdraw(config)


def withdraw_for_a_collected_suite(config: pytest.Config) -> None:
    """By now pytest has accepted its arguments, so the notice can give a command that is made of them."""
    processes, folder = Processes.from_config(config), folder_option(config, "judge_report")
    if not processes.saw("suite collected") and not runs_no_test(config.option):
        if config.getoption("judge_plan"):
            unfinished.withdraw(folder, "To run the tests:", this_command(config, without="--judge-plan"))
        else:
            unfinished.announce(folder, resume_command(config))
    processes.note("suite collected")


def _reported_suites(config: pytest.Config) -> list[Path]:
    names = unfinished.reported_suites(folder_option(config, "judge_report") / unfinished.RESULTS)
    return paths_among(config, [str(config.rootpath / name) for name in names])


def _withdraw(config: pytest.Config) -> None:
    unfinished.withdraw(folder_option(config, "judge_report"))
