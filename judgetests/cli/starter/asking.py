"""What only the user can tell. It is asked on a terminal, or else printed with the flags that would answer it."""

import shlex
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from judgetests.base.errors import JudgetestsError
from judgetests.base.wording import aligned, nearest, printable
from judgetests.cli.starter.flags import COLUMN_FLAGS, join, split
from judgetests.data.cells import column_key

Columns = Mapping[str, Sequence[str]]
"""The columns of each role."""


class Choice(NamedTuple):
    flag: str
    value: str
    meaning: str
    to_fill_in: str = ""
    """Stands for the rest of the value, where the user has to type that."""

    def __str__(self) -> str:
        return shlex.join(_flag(self.flag, self.value + self.to_fill_in))


class UnclearError(JudgetestsError):
    def __init__(self, problem: str, choices: Sequence[Choice]) -> None:
        super().__init__(problem)
        self.choices = choices

    def with_flags(self) -> str:
        lines = aligned([("", str(choice), choice.meaning) for choice in self.choices])
        return "\n".join([str(self), "Run it again with the flag that applies:", *lines])

    def ask(self) -> list[str]:
        """The user's answer, as flags."""
        return self._choose(may_skip=False)

    def _choose(self, *, may_skip: bool) -> list[str]:
        numbered = {str(number): choice for number, choice in enumerate(self.choices, 1)}
        lines = aligned([("", number, choice.meaning, str(choice)) for number, choice in numbered.items()])
        print(printable("\n".join(lines)))
        while True:
            answer = input("Which applies? Give its number" + (", or Enter for none: " if may_skip else ": ")).strip()
            if may_skip and not answer:
                return []
            if answer in numbered:
                choice = numbered[answer]
                rest = input(printable(f"Type {choice.to_fill_in}: ")) if choice.to_fill_in else ""
                return _flag(choice.flag, choice.value + rest)


class UnclearColumnsError(UnclearError):
    """Shows every column with some of its values. Its `choices` are other places that may hold the items."""

    def __init__(
        self, problem: str, table: Sequence[Sequence[str]], roles: Columns, confirming: Columns, choices: list[Choice]
    ) -> None:
        """`table` has each column's name, role and values. `confirming` is empty unless it could be right as it is."""
        rows = [("", str(number), *row) for number, row in enumerate(table, 1)]
        self._columns, self._roles, self._confirming = {row[1]: row[2] for row in rows}, roles, confirming
        lines = aligned([("", "", "Column", "Taken as", "Sample values"), *rows])
        super().__init__("\n".join([problem, "", *lines, ""]), choices)

    def with_flags(self) -> str:
        options = [(f"--{role} {value}", meaning) for role, (value, meaning) in COLUMN_FLAGS.items()]
        options += [(str(choice), choice.meaning) for choice in self.choices]
        lines = [str(self), "Run it again with --gold, --candidate and any others that apply. Give '' for none."]
        lines += aligned([("", *option) for option in options])
        lines.append("A column that is left without a role becomes a note, which no judge sees.")
        if self._confirming:
            lines.append(f"If the table is right, and each ? is a note, add: {shlex.join(_flags(self._confirming))}")
        return "\n".join(lines)

    def ask(self) -> list[str]:
        if self.choices:
            elsewhere = self._choose(may_skip=True)
            if elsewhere:
                return elsewhere
        print("Answer with a column's number or name, and commas between several. Enter keeps [this], and - is none.")
        gold = self._ask_for(COLUMN_FLAGS["gold"][1], self._roles.get("gold", ()))
        found = self._roles.get("preference") or self._roles.get("pair") or self._roles.get("candidate", ())
        two = "two to compare" if gold else "two, the better one first"
        judged = self._ask_for(f"{COLUMN_FLAGS['candidate'][1]} (or {two})", found)
        judged_role = "candidate" if len(judged) < 2 else "pair" if gold else "preference"
        answers = {"gold": gold, judged_role: judged}
        for role in ("question", "reference", "context", "verdict", "id", "rater", "cluster"):
            answered = {column for columns in answers.values() for column in columns}
            found = [column for column in self._roles.get(role, ()) if column not in answered]
            columns = self._ask_for(COLUMN_FLAGS[role][1], found)
            if columns != self._roles.get(role, []) or (role == "rater" and columns and not gold):
                answers[role] = columns
        return _flags(answers)

    def _ask_for(self, meaning: str, default: Sequence[str]) -> list[str]:
        known = self._columns.values()
        while True:
            answer = input(printable(f"Which holds {meaning}? [{join(default) or '-'}] ")).strip()
            if answer in ("", "-"):
                return [] if answer else list(default)
            columns = [self._columns.get(entry, column_key(entry)) for entry in split(answer)]
            unknown = [name for name in columns if not any(f"{column}.".startswith(f"{name}.") for column in known)]
            if not unknown:
                return columns
            print(printable(f"There is no column '{unknown[0]}'. {nearest(unknown[0], known)}"))


def _flags(roles: Columns) -> list[str]:
    return [word for role, columns in roles.items() for word in _flag(role, join(columns))]


def _flag(name: str, value: str) -> list[str]:
    # argparse would take a separate value that starts with a dash for another flag.
    return [f"--{name}={value}"] if value.startswith("-") else [f"--{name}", value]
