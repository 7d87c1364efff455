"""Joins the results of CI shards into those of one run."""

from collections.abc import Mapping

from judgetests.errors import DataError
from judgetests.report.gather import WORST_FIRST, Dispatch, gather
from judgetests.report.records import Plan, Results


def merge(shards: Mapping[str, Results]) -> Results:
    """`shards` are by the name to give them in an error."""
    _require_one_checkout(shards)
    # A shard that selected no test knows no plan.
    plans = [shard.plan for shard in shards.values() if shard.checks] or [Plan()]
    tests = {file: names for plan in plans for file, names in plan.tests.items()}
    tests |= {file: names for plan in plans for file, names in plan.tests.items() if names}
    unused = sorted({path for plan in plans for path in plan.unused_baselines})
    contents = {file: content for plan in plans for file, content in plan.contents.items()}
    plan = Plan(tests=dict(sorted(tests.items())), contents=contents, unused_baselines=unused, base=plans[0].base)
    dispatches = []
    for shard in sorted(shards.values(), key=lambda shard: sum(check.status == "failed" for check in shard.checks)):
        cells = {
            cell.cell: cell.model_copy(
                update={"rows": [row for row in shard.results if row.cell == cell.cell], "pictures": shard.pictures}
            )
            for cell in shard.cells
        }
        dispatches += [
            Dispatch(check=check, cell=cells.pop(check.cell, None), outages=shard.outages) for check in shard.checks
        ]
    # Where shards overlap, a test's worst result comes last, and so counts.
    dispatches.sort(key=lambda dispatch: -WORST_FIRST.index(dispatch.check.status))
    failures = list(dict.fromkeys(name for shard in shards.values() for name in shard.other_failures))
    commit = next((shard.commit for shard in shards.values() if shard.commit), None)
    return gather(dispatches, failures, plan, commit)


def _require_one_checkout(shards: Mapping[str, Results]) -> None:
    """A report left over from another commit must not fill a gap."""
    seen: dict[str, tuple[str, object]] = {}
    for name, shard in shards.items():
        facts: dict[str, object] = {f"the tests of {file}": tests for file, tests in shard.plan.tests.items() if tests}
        facts |= {f"the content of {file}": content for file, content in shard.plan.contents.items()}
        facts |= {"the commit, or its uncommitted changes": shard.commit} if shard.commit else {}
        facts |= {"the base": shard.plan.base} if shard.plan.base else {}
        for cell in shard.cells:
            facts[f"judge '{cell.judge}' of {cell.file}"] = cell.identity
            facts[f"dataset '{cell.dataset}' of {cell.file}"] = [
                (row["id"], row["content"], row["gold"]) for row in cell.observations
            ]
        for what, fact in facts.items():
            first, earlier = seen.setdefault(what, (name, fact))
            if earlier != fact:
                raise DataError(f"{first} and {name} are not shards of one run: they differ in {what}")
