"""What the scorers read from a dataset of plans, besides their prompt."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence

from judgetests import Reply, Request
from judgetests.driving import epdms
from judgetests.toolkit import DataError, Item, excerpt

RECIPES_VERSION = 1
"""Raise this when a change in `driving/` changes a score, so that stored ones are computed again."""


def read_subscores(request: Request) -> dict[str, float]:
    given = request.get("candidate_subscores")
    why = None if given else request.get("no_rules") or request.get("candidate_no_rules")
    if why:
        raise DataError(f"item '{request.item_id}': the rules do not apply, since {why}. Mend the scene, or use a VLM.")
    try:
        cells = json.loads(given) if isinstance(given, str) else given
        scores = {name: float(value) for name, value in cells.items() if value is not None}
        epdms.rule_score(scores)
        if all(0 <= score <= 1 for score in scores.values()):
            return scores
    except (AttributeError, KeyError, TypeError, ValueError):
        pass
    column = f"{request.side or 'candidate'}_subscores"
    raise DataError(f"item '{request.item_id}': {column} must hold EPDMS sub-scores from 0 to 1, not {excerpt(given)}")


def rules_input(request: Request) -> object:
    """For a stored reply's key: the plan's sub-scores, or why it alone has none."""
    return request.get("candidate_no_rules") or read_subscores(request)


def unscored_reply(request: Request) -> Reply | None:
    """The invalid reply for a plan that the rules cannot score, in a scene where they apply."""
    why = request.get("candidate_no_rules")
    return Reply(problem=f"the rules do not apply, since {why}") if why else None


def failing_unscored(
    requests: Sequence[Request], score: Callable[[Sequence[Request]], Iterable[tuple[int, Reply]]]
) -> Iterator[tuple[int, Reply]]:
    """Fails each plan that the rules cannot score, and has `score` answer for the others."""
    others = []
    for index, request in enumerate(requests):
        if reply := unscored_reply(request):
            yield index, reply
        else:
            others.append(index)
    for position, reply in score([requests[index] for index in others]) if others else ():
        yield others[position], reply


def require_hidden_notes(items: Sequence[Item]) -> None:
    for title in ("Ideal", "Gold"):
        if any(title in str(item.fields.get("notes")) for item in items):
            problem = f"the column 'notes' gives the {title.lower()} away"
            raise DataError(f"{problem}. Hide it with 'notes: [notes]' in the dataset.")
