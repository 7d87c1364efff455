"""Parses the command line. Each command is a module with `add_arguments` and `run`."""

import argparse
import sys
from collections.abc import Sequence

from judgetests.cli import audit, compare, merge, score
from judgetests.errors import JudgetestsError

_COMMANDS = {"audit": audit, "compare": compare, "merge": merge, "score": score}
_OPENING_SUITES = {"audit", "compare", "score"}


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="judgetests", description="Tools beside `pytest suites/`.")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, module in _COMMANDS.items():
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        for folder in ("store", "report") if name in _OPENING_SUITES else ():
            command.add_argument(
                f"--judge-{folder}",
                dest="flags",
                action="append",
                default=[],
                type=f"--judge-{folder}={{}}".format,
                metavar="DIR",
                help="as for pytest",
            )
    arguments = parser.parse_args(argv)
    try:
        return int(_COMMANDS[arguments.command].run(arguments))
    except JudgetestsError as error:
        print(f"judgetests: {error}", file=sys.stderr)
        return 2
