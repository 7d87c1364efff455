"""Joins the results of CI shards into those of one run."""

from collections.abc import Mapping

from judgetests.base.errors import DataError
from judgetests.results.gather import WORST_FIRST, CheckResult, gather
from judgetests.results.records import Results, RunPlan


def merge(shards: Mapping[str, Results]) -> Results:
    """Joins `shards`, whose keys are the names to give them in an error."""
    for name, shard in shards.items():
        if shard.plan.limit:
            raise DataError(f"{name} is a quick look under --judge-limit, so it is no shard of a full run")
    _require_one_checkout(shards)
    # A shard that selected no test knows no plan.
    plans = [shard.plan for shard in shards.values() if shard.checks] or [RunPlan()]
    tests = {file: names for plan in plans for file, names in plan.tests.items()}
    tests |= {file: names for plan in plans for file, names in plan.tests.items() if names}
    unused = sorted({path for plan in plans for path in plan.unused_baselines})
    contents = {file: content for plan in plans for file, content in plan.contents.items()}
    plan = RunPlan(tests=dict(sorted(tests.items())), contents=contents, unused_baselines=unused, base=plans[0].base)
    sent = []
    for shard in sorted(shards.values(), key=lambda shard: sum(check.status == "failed" for check in shard.checks)):
        rows = shard.rows_by_evaluation()
        evaluations = {
            record.evaluation_id: record.model_copy(update={"rows": rows[record.evaluation_id]})
            for record in shard.evaluations
        }
        sent += [
            CheckResult(check=check, evaluation=evaluations.pop(check.evaluation_id, None), outages=shard.outages)
            for check in shard.checks
        ]
    # Where shards overlap, a test's worst result comes last, and so counts.
    sent.sort(key=lambda result: -WORST_FIRST.index(result.check.status))
    failures = list(dict.fromkeys(name for shard in shards.values() for name in shard.other_failures))
    commit = next((shard.commit for shard in shards.values() if shard.commit), None)
    pictures = {key: url for shard in shards.values() for key, url in shard.pictures.items()}
    return gather(sent, failures, plan, commit).model_copy(update={"pictures": pictures})


def _require_one_checkout(shards: Mapping[str, Results]) -> None:
    """Refuses shards that differ in what they ran, so that a report of another commit cannot fill a gap."""
    first_stated: dict[str, tuple[str, object]] = {}
    for name, shard in shards.items():
        facts: dict[str, object] = {f"the tests of {file}": tests for file, tests in shard.plan.tests.items() if tests}
        facts |= {f"the content of {file}": content for file, content in shard.plan.contents.items()}
        facts |= {"the commit, or its uncommitted changes": shard.commit} if shard.commit else {}
        facts |= {"the base": shard.plan.base} if shard.plan.base else {}
        for evaluation in shard.evaluations:
            where = evaluation.file + (f", for {evaluation.criterion}" if evaluation.criterion else "")
            facts[f"judge '{evaluation.judge}' of {where}"] = evaluation.identity
            facts[f"dataset '{evaluation.dataset}' of {where}"] = [
                (row["id"], row["content"], row["gold"])
                for row in [*evaluation.observations, *evaluation.sealed_observations]
            ]
        for what, fact in facts.items():
            first_shard, first_fact = first_stated.setdefault(what, (name, fact))
            if first_fact != fact:
                raise DataError(f"{first_shard} and {name} are not shards of one run: they differ in {what}")
