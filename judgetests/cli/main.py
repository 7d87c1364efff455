"""Parses the command line. Each command is a module with `add_arguments` and `run`, named by an entry point."""

import argparse
import io
import sys
from collections.abc import Sequence
from importlib.metadata import entry_points

from judgetests.base.errors import JudgetestsError
from judgetests.base.wording import printable


def parser() -> argparse.ArgumentParser:
    whole = argparse.ArgumentParser(prog="judgetests", description="Tools beside `pytest suites/`.")
    commands = whole.add_subparsers(required=True, metavar="COMMAND")
    for entry in entry_points(group="judgetests.commands"):
        module = entry.load()
        command = commands.add_parser(entry.name, help=module.__doc__, description=module.__doc__)
        command.set_defaults(run=module.run)
        module.add_arguments(command)
    return whole


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Users' text may not fit the terminal's encoding.
    arguments = parser().parse_args(argv)
    try:
        return int(arguments.run(arguments))
    except (JudgetestsError, OSError) as error:
        print(printable(f"judgetests: {error}"), file=sys.stderr)
        return 2
