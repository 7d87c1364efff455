"""A repeat puts a reading's very questions to the judge again. Repeat 0 is the reading itself."""

_MARK = " repeat "


def repeat_of(reading: str, number: int) -> str:
    return f"{reading}{_MARK}{number}" if number else reading


def split_repeat(name: str) -> tuple[str, int]:
    """The reading that is repeated, and the repeat's number."""
    reading, mark, number = name.rpartition(_MARK)
    return (reading, int(number)) if mark and number.isdecimal() else (name, 0)
