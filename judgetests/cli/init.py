"""Write a first suite: from a labelled file of yours, or else with synthetic sample data."""

import argparse
import shlex
import sys
from pathlib import Path

from judgetests.base.errors import DataError
from judgetests.base.wording import printable
from judgetests.cli.starter import flags
from judgetests.cli.starter.asking import UnclearError
from judgetests.cli.starter.draft import Draft


def add_arguments(parser: argparse.ArgumentParser) -> None:
    formats = "labelled items: CSV, .xlsx, JSON or Parquet, or a pattern of shards in quotes"
    parser.add_argument("file", nargs="?", type=Path, metavar="FILE", help=formats)
    flags.add_flags(parser)


def run(arguments: argparse.Namespace) -> int:
    flags.require_companions(arguments)
    answers: list[str] = []
    while True:
        draft = Draft(arguments)
        try:
            advice = draft.write()
            break
        except UnclearError as unclear:
            if not (sys.stdin and sys.stdin.isatty() and sys.stdout.isatty()):
                raise DataError(f"{arguments.file}: {unclear.with_flags()}\nNothing was written.") from None
            answers += _ask(unclear, arguments)
    wrote = f"Wrote {', '.join(map(str, draft.created))}."
    print(printable("\n".join([draft.suite.read_text(encoding="utf-8"), wrote, *advice])))
    if answers:
        print(printable(f"As flags, your answers were: {shlex.join(answers)}"))
    first_run = f"{draft.suite} --judge-update-baseline" if arguments.base_url else draft.suite.parent
    print(f"Check the columns and the labels above, then run: pytest {first_run}")
    if arguments.base_url:
        print("That judges each item 5 times, to record the baseline. Add --judge-plan to see its cost first.")
    return 0


def _ask(unclear: UnclearError, arguments: argparse.Namespace) -> list[str]:
    """Adds the user's answer to `arguments`, and returns it as the flags that would have given it."""
    parser = argparse.ArgumentParser(exit_on_error=False)
    flags.add_flags(parser)
    print(printable(f"\n{arguments.file}: {unclear}"))
    while True:
        try:
            answer = unclear.ask()
            parser.parse_args(answer, namespace=arguments)
            return answer
        except argparse.ArgumentError as error:
            print(printable(str(error)))
        except (EOFError, KeyboardInterrupt):
            print()
            raise DataError("there was no answer, so nothing was written") from None
