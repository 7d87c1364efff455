"""What the command line asks for. Every pytest run imports this."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path

import pytest

from judgetests.base.ci_services import ci_names_a_base
from judgetests.base.redaction import MASK, NAME_OF_A_SECRET, redact_message


def folder_option(config: pytest.Config, name: str) -> Path:
    # Until the conftest files are loaded, pytest has parsed its arguments only into this namespace.
    given = getattr(config.option, name, None) or getattr(config.known_args_namespace, name, None)
    return Path(config.invocation_params.dir / given if given else config.rootpath / config.getini(name))


def paths_among(config: pytest.Config, arguments: Sequence[str]) -> list[Path]:
    names = (str(argument).partition("::")[0] for argument in arguments)
    return [Path(os.path.normpath(config.invocation_params.dir / name)) for name in names]


def runs_no_test(options: object) -> bool:
    flags = ("collectonly", "help", "version", "markers", "showfixtures", "show_fixtures_per_test", "cacheshow")
    return any(getattr(options, flag, None) for flag in flags)


def comes_from_the_ini(config: pytest.Config, *flags: str) -> bool:
    """Whether one of these is in `addopts`, which a pull request can change, and none on the command line."""
    return _has_any_flag(config.getini("addopts"), flags) and not is_on_the_command_line(config, *flags)


def is_on_the_command_line(config: pytest.Config, *flags: str) -> bool:
    return _has_any_flag([*config.invocation_params.args, *shlex.split(os.environ.get("PYTEST_ADDOPTS", ""))], flags)


def is_on_every_run(config: pytest.Config, *flags: str) -> bool:
    """Whether one of these is in `addopts` or PYTEST_ADDOPTS, where a new command line does not get rid of it."""
    return _has_any_flag([*config.getini("addopts"), *shlex.split(os.environ.get("PYTEST_ADDOPTS", ""))], flags)


def _has_any_flag(arguments: Sequence[object], flags: tuple[str, ...]) -> bool:
    return any(str(argument).startswith(flags) for argument in arguments)


def base_option(config: pytest.Config) -> str | None:
    is_overruled = ci_names_a_base() and comes_from_the_ini(config, "--judge-base")
    return None if is_overruled else config.getoption("judge_base")


def resume_command(config: pytest.Config) -> str:
    return this_command(config, without="--judge-resume") + " --judge-resume"


def this_command(config: pytest.Config, *, without: str) -> str:
    """It goes into reports, so a key that was given to a conftest's flag is masked."""
    words = ["pytest", *(str(argument) for argument in config.invocation_params.args if argument != without)]
    shown = list(words)
    for position, word in enumerate(words):
        flag, equals, _ = word.partition("=")
        if flag.startswith("--") and NAME_OF_A_SECRET.search(flag.rpartition("-")[2]):
            shown[position : position + (1 if equals else 2)] = [f"{flag}={MASK}"] if equals else [flag, MASK]
    return redact_message(shlex.join(shown))
