"""The evidence of a suite whose judges are all replays."""

from pathlib import Path
from typing import Any

from benchmarks.harness import evaluations_of
from judgetests.collect.open_collectors import open_collectors
from judgetests.collect.progress import Progress
from judgetests.collect.reply_cache import ReplyCache
from judgetests.collect.store import Store
from judgetests.evidence.evidence import Evidence
from judgetests.run.registry import Registry


def replayed(**keys: Any) -> list[Evidence]:
    """For each judge, in the order of their names, with every reading."""
    evaluations = evaluations_of(thresholds={"kappa": {"min": 0}}, **keys)
    reply_cache = ReplyCache(Store(Path("never-written"), "benchmark"), Progress(None))
    return [
        one.collect(one.perturbations) for one in open_collectors(evaluations, Registry().perturbations, reply_cache)
    ]
