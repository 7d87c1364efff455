"""The verdict and the table of checks, worded once for the terminal, the page and summary.md."""

from collections import Counter
from itertools import groupby

from judgetests.base.wording import aligned, count, figure, interval, money, number, one_line, some, without_commands
from judgetests.results.records import CheckRecord, EvaluationRecord, Results

HEADER = ("Status", "Test", "Value", "95% CI", "Limit", "Items")


def decision(results: Results) -> str:
    return {"passed": "May merge", "failed": "Do not merge", None: "Partial run, so no verdict on the merge"}[
        results.verdict
    ]


def verdict(results: Results) -> str:
    not_run = f" Not run: {some(results.not_run, 2)}." if results.not_run else ""
    said = " ".join([f"{decision(results)}: {tally(results) or 'none ran'}.{not_run}", *grounds(results)])
    return without_commands(one_line(said))


def grounds(results: Results) -> list[str]:
    """What the verdict cannot be read without."""
    said = []
    if limit := results.plan.limit:
        said.append(f"It is a quick look, with a limit of {count(limit, 'item')} for each dataset.")
    if results.nothing_proved:
        advice = "Raise the limit." if limit else "Add a threshold against gold that a judge meets."
        said.append(f"No check of a judge's quality passed. {advice}")
    if reasons := sum(bool(one.reason) for check in results.checks for one in check.accepted):
        said.append(f"It includes {count(reasons, 'change')} accepted with a reason.")
    if resumed := sum(evaluation.resumed for evaluation in results.evaluations):
        said.append(f"It rests on {count(resumed, 'reply', 'replies')} resumed from an unfinished run.")
    if reused := sum(evaluation.reused for evaluation in results.evaluations):
        said.append(f"It rests on {count(reused, 'reply', 'replies')} reused from earlier runs.")
    return said


def occasion(results: Results) -> str:
    """When the verdict was given, and on what."""
    commit, dirty, _ = (results.commit or "").partition("-dirty")
    place = f", at commit {commit}{' with uncommitted changes' * bool(dirty)}" if commit else ""
    base = f", against the base {results.plan.base}" if results.plan.base else ""
    return f"Finished {results.finished}{place}{base}." if results.finished else ""


def accepted(results: Results) -> list[str]:
    return [
        one_line(
            f'Accepted for {check.title}: {one.what}. The reason given: "{one.reason}"'
            if one.reason
            else f"Since the base, in {check.title}: {one.what}."
        )
        for check in results.checks
        for one in check.accepted
    ]


def tally(results: Results) -> str:
    counts: Counter[str] = Counter(check.status for check in results.checks)
    words = {
        "failed": "failed",
        "error": "in error",
        "passed": "passed",
        "xfailed": "failed as declared",
        "skipped": "skipped",
    }
    said = ", ".join(f"{counts[status]:,} {word}" for status, word in words.items() if status in counts)
    if results.other_failures:
        said += f"{'; ' if said else ''}pytest also failed {some(results.other_failures, 2)}"
    return said


def cells(check: CheckRecord) -> tuple[str, ...]:
    row = check.row
    name = f"{check.suite}::{check.test}"
    if row is None or check.status in ("error", "skipped"):
        return check.status, name, "", "", check.limits or "", ""
    return check.status, name, figure(row.value, row.metric), interval(row.ci), check.limits or "", f"{row.n:,}"


def lines(results: Results) -> list[str]:
    """A header, and a line for each check."""
    return aligned([HEADER, *map(cells, results.checks)])


def estimates(evaluation: EvaluationRecord) -> list[tuple[str, ...]]:
    """A header, and a row for each way of making one score from an item's readings."""
    rows = [
        (name, *(number(row.value) for row in group))
        for name, group in groupby(evaluation.estimates, lambda row: row.estimate)
    ]
    return [("Estimate", *dict.fromkeys(row.metric for row in evaluation.estimates)), *rows]


def usage(work: EvaluationRecord) -> list[str]:
    if not work.counted:
        return []
    total = work.computed + work.resumed + work.reused
    replies = count(total, "reply", "replies")
    counted = replies if work.counted == total else f"The {work.counted:,} of {replies} that the server counted"
    tokens = (
        f"{work.input_tokens:,} input tokens ({work.cached_tokens:,} cached) and {work.output_tokens:,} output tokens"
    )
    cost = "" if work.cost is None else f", at a cost of {money(work.cost)}"
    earlier = f" Earlier runs paid {money(work.paid_earlier)} of that." if work.paid_earlier else ""
    return [f"{counted} took {tokens}{cost}.{earlier}"]


def notes(results: Results) -> list[str]:
    """What a green run has to say: baselines that changed or are unused, and what the gate could not have seen."""
    said = [f"{check.suite}::{check.test}: {check.note}" for check in results.checks if check.note]
    failing = {(one.suite, one.criterion, one.failing): None for one in results.evaluations if one.failing}
    said += [one_line(f"{suite}{f', {criterion}' if criterion else ''}: {text}") for suite, criterion, text in failing]
    for evaluation in results.evaluations:
        left_out = [f"Not applicable: {', '.join(evaluation.not_applicable)}."] if evaluation.not_applicable else []
        said += [f"{evaluation.title}: {text}" for text in [*map(one_line, evaluation.cautions), *left_out]]
        all_criteria = evaluation.model_copy(update={"criterion": None})  # One call serves them all.
        said += [f"{all_criteria.title}: {text}" for text in usage(evaluation)]
        if evaluation.estimates:
            said += [
                f"{evaluation.title}, on {count(evaluation.estimates[0].n, 'item')}:",
                *(f"  {line}" for line in aligned(estimates(evaluation))),
            ]
    said += [f"Gave up on {url}, which {why}" for url, why in results.outages.items()]
    return said + [f"Unused baseline, which can be deleted: {path}" for path in results.unused_baselines]
