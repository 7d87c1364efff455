"""What the command line asks for. Every pytest run imports this."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path

import pytest


def folder_option(config: pytest.Config, name: str) -> Path:
    # Until the conftest files are loaded, pytest has only this first reading of its arguments.
    given = getattr(config.option, name, None) or getattr(config.known_args_namespace, name, None)
    return Path(config.invocation_params.dir / given if given else config.rootpath / config.getini(name))


def paths_among(config: pytest.Config, arguments: Sequence[str]) -> list[Path]:
    return [Path(os.path.normpath(config.invocation_params.dir / str(one).partition("::")[0])) for one in arguments]


def runs_no_test(options: object) -> bool:
    flags = ("collectonly", "help", "version", "markers", "showfixtures", "show_fixtures_per_test", "cacheshow")
    return any(getattr(options, flag, None) for flag in flags)


def resume_command(config: pytest.Config) -> str:
    arguments = [str(one) for one in config.invocation_params.args if one != "--judge-resume"]
    return shlex.join(["pytest", *arguments, "--judge-resume"])
