"""Arguments that several commands take."""

import argparse
from collections.abc import Callable


def add_folder_flags(parser: argparse.ArgumentParser) -> None:
    """For a command that opens a suite. They are passed on to pytest as `flags`."""
    for folder in ("store", "report"):
        parser.add_argument(
            f"--judge-{folder}",
            dest="flags",
            action="append",
            default=[],
            type=f"--judge-{folder}={{}}".format,
            metavar="DIR",
            help="as for pytest",
        )


def positive(kind: Callable[[str], float]) -> Callable[[str], float]:
    def positive_number(text: str) -> float:
        if not (value := kind(text)) > 0:
            raise ValueError(text)
        return value

    return positive_number
