"""Faults that a user can mend. They are shown as their message alone, without a traceback."""

import traceback
from pathlib import Path

from judgetests.base.redaction import redact_message
from judgetests.base.wording import printable


class JudgetestsError(Exception):
    def __init__(self, message: str) -> None:
        """A message may quote a server, a library or a user's file, so it is made safe to show here, once."""
        super().__init__(printable(redact_message(message)))


class SuiteError(JudgetestsError):
    """A suite file, or a template that it names, is wrong."""


class DataError(JudgetestsError):
    """A dataset, image, replay file or stored file is wrong."""


class NewerFormatError(DataError):
    """A stored file is from a later release. It is left as it is."""


class JudgeError(JudgetestsError):
    """The judge gave no reply at all. A reply that holds no verdict raises nothing, and counts as invalid."""


class NotStoredError(JudgetestsError):
    """A command that runs no inference needs a verdict that is not stored."""


def missing_extra(problem: str, extra: str) -> str:
    return f'{problem}. Install the extra: pip install "judgetests[{extra}]"'


def unexpected(error: BaseException) -> str:
    """Describes an exception from a user's code or a library, with the last calls that lie outside judgetests."""
    package = Path(__file__).parents[1]
    frames = traceback.extract_tb(error.__traceback__)
    outside = [frame for frame in frames if not Path(frame.filename).is_relative_to(package)]
    calls = [f"  {frame.filename}:{frame.lineno} in {frame.name}: {frame.line}" for frame in outside[-3:]]
    return printable(redact_message("\n".join([f"{type(error).__name__}: {error}", *calls])))
