"""The sealed items' verdicts as results.json holds them: under names that do not tell which item is which.

`compare` needs them for its paired tests.
"""

from dataclasses import replace

import numpy as np

from judgetests.base.hashing import digest
from judgetests.evidence.rows import from_rows
from judgetests.results.records import EvaluationRecord
from judgetests.tasks.observations import Observations, Texts
from judgetests.tasks.task import Task


def anonymous_sealed_part(seen: Observations) -> Observations:
    sealed = seen.in_part("sealed")
    hidden = replace(sealed, ids=_aliases(sealed.ids), clusters=_aliases(sealed.clusters), slices={}, sealed=None)
    return hidden.take(np.argsort(hidden.ids))


def both_parts(record: EvaluationRecord, task: Task, ids: Texts) -> Observations:
    """A record's verdicts in the order of their ids. The sealed items get their ids back, if those are among `ids`."""
    seen = from_rows(task, record.observations)
    if not record.sealed_observations:
        return seen
    sealed, known = from_rows(task, record.sealed_observations), dict(zip(_aliases(ids).tolist(), ids, strict=True))
    seen = seen.followed_by(replace(sealed, ids=np.array([known.get(alias, alias) for alias in sealed.ids.tolist()])))
    return seen.take(np.argsort(seen.ids))


def _aliases(names: Texts) -> Texts:
    return np.array([f"sealed-{digest('alias', name)[:12]}" for name in names.tolist()])
