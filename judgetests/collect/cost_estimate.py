"""What a run would ask of each judge, found without asking."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from judgetests.collect.collector import Collector
from judgetests.collect.reply_cache import store_keys
from judgetests.collect.store import Store
from judgetests.evidence.replies import Usage
from judgetests.judges.base import Judge, Metered
from judgetests.prompts.requests import Request
from judgetests.prompts.shared_starts import as_written_and_with_images_first

_WORTH_SAVING = 1 / 3
"""The share of the tokens that putting images first must save to be mentioned."""


@dataclass(frozen=True)
class CostEstimate:
    to_make: int
    stored: int
    shared: int
    """The number of requests that an earlier judge of the same run makes too."""
    usage: tuple[Usage, Usage] | None = None
    """The tokens that the requests take with the shortest replies, and with the longest."""
    cost: tuple[float, float] | None = None
    fewer_image_reads: float | None = None
    """How many times fewer images would be read if they came first, where that saves much."""


class CostEstimator:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._planned: set[str] = set()

    def estimates(self, collector: Collector, names: Sequence[str]) -> Iterator[CostEstimate]:
        """One estimate for a judge, or one for each member of an ensemble."""
        for judge, requests in collector.batches(names):
            if judge.is_replay:
                yield CostEstimate(0, len(requests), 0)
                continue
            distinct = dict(zip(store_keys(judge, requests)[1], requests, strict=True))
            stored = self._store.get(distinct).keys() if self._store.exists else set()
            shared = (distinct.keys() - stored) & self._planned
            pending = [request for key, request in distinct.items() if key not in stored and key not in shared]
            self._planned.update(distinct)
            fewer = _fewer_image_reads(judge, list(distinct.values()))
            estimate = CostEstimate(len(pending), len(stored), len(shared), fewer_image_reads=fewer)
            if isinstance(judge, Metered):
                usage = judge.expected_usage(pending)
                least, most = map(judge.cost, usage)
                estimate = replace(estimate, usage=usage, cost=None if least is None or most is None else (least, most))
            yield estimate


def _fewer_image_reads(judge: Judge, requests: Sequence[Request]) -> float | None:
    count_tokens = judge.image_token_counter() if requests[0].images else None
    if not count_tokens:
        return None
    as_written, images_first = as_written_and_with_images_first(requests, count_tokens)
    is_worth_it = images_first.tokens <= (1 - _WORTH_SAVING) * as_written.tokens
    return as_written.images / images_first.images if is_worth_it else None
