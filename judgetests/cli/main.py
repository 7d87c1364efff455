"""Parses the command line. Each command is a module with `add_arguments` and `run`, named by an entry point."""

import argparse
import io
import sys
from collections.abc import Sequence
from importlib.metadata import entry_points

from judgetests.base.errors import JudgetestsError
from judgetests.base.garbage import fewer_garbage_collections
from judgetests.base.wording import printable


def parser(only: str | None = None) -> argparse.ArgumentParser:
    """Builds the parser. If `only` names a command, the others are left out, so that they are not imported."""
    root = argparse.ArgumentParser(prog="judgetests", description="Tools beside `pytest suites/`.")
    commands = root.add_subparsers(required=True, metavar="COMMAND")
    entries = entry_points(group="judgetests.commands")
    for entry in [entry for entry in entries if entry.name == only] or entries:
        module = entry.load()
        command = commands.add_parser(entry.name, help=module.__doc__, description=module.__doc__)
        command.set_defaults(run=module.run)
        module.add_arguments(command)
    return root


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Users' text may not fit the terminal's encoding.
    words = sys.argv[1:] if argv is None else argv
    try:
        with fewer_garbage_collections():
            arguments = parser(only=words[0] if words else None).parse_args(words)
            return int(arguments.run(arguments))
    except (JudgetestsError, OSError) as error:
        print(printable(f"judgetests: {error}"), file=sys.stderr)
        return 2
