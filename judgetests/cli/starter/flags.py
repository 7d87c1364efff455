"""The flags of `judgetests init`."""

import argparse
import csv
from collections.abc import Iterable
from pathlib import Path

from judgetests.base.errors import DataError
from judgetests.suite.fields import known_encoding

COLUMN_FLAGS = {
    "gold": ("COLUMN,...", "the true labels, in one column or in one for each criterion"),
    "candidate": ("COLUMN", "the answer or text to be judged"),
    "pair": ("A,B", "two candidates to compare"),
    "preference": ("CHOSEN,REJECTED", "two candidates with no label, the better one first"),
    "question": ("COLUMN", "the question or source that the candidate responds to"),
    "reference": ("COLUMN", "a reference answer"),
    "context": ("COLUMN,...", "the retrieved passages or the agent's trace"),
    "verdict": ("COLUMN,...", "a judge's recorded verdicts or replies"),
    "id": ("COLUMN,...", "the item's id"),
    "rater": ("COLUMN,...", "the rater's name if each has a row, or else each rater's labels"),
    "cluster": ("COLUMN", "the clip or other group that related items share"),
    "window": ("START,END", "the seconds of its video that each item is about"),
}
"""Each role that a flag can give to columns, with the flag's value and what those columns hold."""
_COMPANIONS = {"base-url": "model", "api": "base-url", "api-key-env": "base-url", "prompt": "model", "args": "function"}


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, metavar="SUITE.yaml", help="(default: suites/, under the file's name)")

    add = parser.add_argument_group("the file").add_argument
    add("--rows", metavar="PLACE", help="a sheet, or a list inside the file: 'questions.*.answers'")
    add("--where", type=_condition, action="append", default=[], metavar="COLUMN=VALUE", help="only these rows")
    add("--encoding", type=known_encoding, help="the file's, where it cannot be told: gbk")
    add("--media-root", type=Path, metavar="DIR", help="where its paths to images start (default: its folder)")
    add("--quoting", choices=("true", "false"), help="whether quotes enclose a CSV file's cells")

    add = parser.add_argument_group("its columns, with '' for none").add_argument
    for role, (value, meaning) in COLUMN_FLAGS.items():
        add(f"--{role}", metavar=value, help=meaning)

    add = parser.add_argument_group("its labels, after NAME= for one criterion's scale or classes").add_argument
    add("--scale", type=split, action="append", default=[], metavar="LABEL,...", help="worst first, or as in 0..100")
    add("--classes", type=split, action="append", default=[], metavar="LABEL,...", help="labels that have no order")
    add("--gold-values", type=_pairs, default={}, metavar="LABEL=MEANING,...", help="what the labels mean: 1=A,2=B")
    add("--missing", type=split, default=[], metavar="MARK,...", help="what stands for no label, besides N/A")

    group = parser.add_argument_group("the judge")
    add = group.add_mutually_exclusive_group().add_argument
    add("--function", type=_function, metavar="FILE.py:NAME", help="a function of yours")
    add("--model", help="a Hugging Face name or folder, or a name that --base-url serves")
    add = group.add_argument
    add("--args", type=_pairs, default={}, metavar="PARAMETER=COLUMN,...", help="what the function is called with")
    add("--prompt", type=Path, metavar="FILE", help="the model's prompt, as a Jinja template")
    add("--base-url", metavar="URL", help="the address of a server, such as http://127.0.0.1:8000/v1")
    add("--api", choices=["chat", "responses", "messages"], help="which that server speaks (default: chat)")
    add("--api-key-env", metavar="NAME", help="the variable that holds that server's key")
    add("--range", type=_range, metavar="WORST,BEST", help="the range of its verdicts if that is not gold's, or any")


def require_companions(arguments: argparse.Namespace) -> None:
    for flag, needed in _COMPANIONS.items():
        if getattr(arguments, flag.replace("-", "_")) and not getattr(arguments, needed.replace("-", "_")):
            raise DataError(f"--{flag} needs --{needed}")


def split(text: str) -> list[str]:
    """The entries of a list that has commas between them. An entry in double quotes may hold a comma."""
    return [entry.strip() for row in csv.reader(text.splitlines(), skipinitialspace=True) for entry in row]


def join(entries: Iterable[str]) -> str:
    return ",".join('"' + entry.replace('"', '""') + '"' if {",", '"'} & set(entry) else entry for entry in entries)


def _function(text: str) -> str:
    if not all(text.rpartition(":")):
        raise argparse.ArgumentTypeError("give judge.py:grade, or package.module:grade")
    return text


def _pairs(text: str) -> dict[str, str]:
    pairs = [entry.partition("=") for entry in split(text)]
    if not all(map(all, pairs)):
        raise argparse.ArgumentTypeError("give NAME=VALUE, with commas between several")
    return {name.strip(): value.strip() for name, _, value in pairs}


def _condition(text: str) -> tuple[str, list[str]]:
    column, equals, values = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError("give a column and its value, as in split=test")
    return column.strip(), split(values) or [""]


def _range(text: str) -> str | list[float]:
    if text == "any":
        return text
    try:
        worst, best = map(float, split(text))
    except ValueError:
        raise argparse.ArgumentTypeError("give the worst verdict and the best, as in 0,1, or any") from None
    return [worst, best]
