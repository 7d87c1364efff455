"""The class that every kind of judge extends. Its fields are the judge's keys in a suite."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from judgetests.base.errors import JudgeError, JudgetestsError, unexpected
from judgetests.base.nesting import values_of_type
from judgetests.base.setting_secrets import is_named_as_a_secret, with_each_text
from judgetests.data.images import Image
from judgetests.data.items import Item
from judgetests.evidence.replies import Reply, ReplyLike, Usage
from judgetests.judges.keys import Keys
from judgetests.judges.resources import Resources
from judgetests.judges.returned import as_reply
from judgetests.prompts.requests import Request
from judgetests.suite.dependencies import Dependency
from judgetests.suite.fields import expand_variables
from judgetests.suite.judge_spec import JudgeSpec


class Judge(JudgeSpec):
    """Override `reply`, or `answer` to work in batches."""

    def reply(self, request: Request) -> ReplyLike:
        raise NotImplementedError(f"{type(self).__name__} defines neither reply() nor answer()")

    def answer(self, requests: Sequence[Request], loaded: Resources) -> Iterable[tuple[int, ReplyLike]]:
        """Yields each request's position and reply, in any order, as soon as it has it."""
        for index, request in enumerate(requests):
            try:
                reply = self.reply(request.with_copied_fields())
            except (JudgetestsError, KeyboardInterrupt):
                raise
            except BaseException as error:  # Neither sys.exit() nor pytest.skip() may end in a green run.
                raise JudgeError(f"on item '{request.item_id}' it raised {unexpected(error)}") from None
            yield index, reply

    def as_reply(self, returned: ReplyLike, request: Request) -> Reply:
        return as_reply(returned, request.labels, self.criteria_fields or [*filter(None, [self.field])])

    def key_maker(self) -> Keys[Any]:
        return Keys(self)

    @property
    def shows_images(self) -> bool:
        return True

    @property
    def model_key(self) -> Hashable:
        """Judges with the same key share a model, and their tests are run together. None for no model."""
        return None

    @property
    def key_variable(self) -> str | None:
        """The environment variable without which this judge cannot be asked."""
        return None

    def image_token_counter(self) -> Callable[[Image], float] | None:
        """Roughly how many tokens an image takes. None unless prompts that start with the same images share them."""
        return None

    def look_ahead(self) -> None:
        """Called on all of a run's judges before the first is asked, to start what would be waited for later."""

    def require_ready(self) -> None:
        """Raises if this judge could not be asked, even though all of its verdicts may be stored."""

    def fixed_texts(self, but_for: Collection[Path]) -> list[str]:
        """The texts that it may be told with every item. The files in `but_for` hold the dataset itself."""
        files = (
            text for entry in self.depends_on or () if isinstance(entry, Dependency) for text in entry.texts(but_for)
        )
        written = [*self.templates().values(), self.rubric and self.rubric.model_dump()]
        return [*values_of_type(str, written), *files]

    def check_items(self, items: Sequence[Item]) -> None:
        """Raises DataError if a test on these items would prove nothing, as when the judge was trained on them."""

    def as_text_generator(self) -> "Judge | None":
        """The same model, set to write a sentence, if it can."""
        return None

    def device_for(self, loaded: Resources) -> str | None:
        """The device that this judge would occupy."""
        return None


def with_keys_from_the_environment(options: Mapping[str, Any]) -> dict[str, Any]:
    """Expands ${VAR} in the options that are secrets. In any other text, it may be the judge's own template."""
    try:
        return with_each_text(
            options, lambda path, text: expand_variables(text) if is_named_as_a_secret(path) else text
        )
    except ValueError as error:
        raise JudgeError(f"options: {error}") from None


class Metered(ABC):
    """A judge that is paid for by the token."""

    @abstractmethod
    def expected_usage(self, requests: Sequence[Request]) -> tuple[Usage, Usage]:
        """The fewest and the most tokens that these requests would take."""

    @abstractmethod
    def cost(self, usage: Usage) -> float | None: ...
