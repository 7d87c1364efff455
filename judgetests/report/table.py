"""The verdict and the table of checks, worded once for the terminal, the page and summary.md."""

from collections import Counter
from itertools import chain, groupby

from judgetests.base.wording import count, figure, interval, money, number, one_line, some, without_commands
from judgetests.evidence.work import Work
from judgetests.results.records import CheckRecord, EvaluationRecord, Results

MOST_BLIND_JUDGES = 2
HEADER = ("Status", "Test", "Value", "95% CI", "Limit", "Items")
STATUS_WORDS = {
    "failed": "failed",
    "error": "in error",
    "passed": "passed",
    "xfailed": "failed as declared",
    "skipped": "skipped",
}


def decision(results: Results) -> str:
    return {"passed": "May merge", "failed": "Do not merge", None: "Partial run, so no verdict on the merge"}[
        results.verdict
    ]


def verdict(results: Results) -> str:
    sentences = [f"{decision(results)}: {tally(results) or 'none ran'}.", *not_run(results), *caveats(results)]
    return without_commands(one_line(" ".join(sentences)))


def not_run(results: Results) -> list[str]:
    return [f"Not run: {some(results.not_run, 2)}."] if results.not_run else []


def caveats(results: Results) -> list[str]:
    """The sentences that qualify the verdict, such as that the run was a quick look."""
    sentences = []
    if limit := results.plan.limit:
        sentences.append(f"It is a quick look, with a limit of {count(limit, 'item')} for each dataset.")
    if results.nothing_proved:
        advice = (
            "Raise the limit."
            if limit
            else "A judge must meet a threshold against gold, and do better than chance and than a constant."
        )
        sentences.append(f"No check of a judge's quality passed in a way that shows that it works. {advice}")
    if reasons := sum(bool(change.reason) for check in results.checks for change in check.accepted):
        sentences.append(f"It includes {count(reasons, 'change')} accepted with a reason.")
    if resumed := sum(evaluation.resumed for evaluation in results.evaluations):
        sentences.append(f"It rests on {count(resumed, 'reply', 'replies')} resumed from an unfinished run.")
    if reused := sum(evaluation.reused for evaluation in results.evaluations):
        sentences.append(f"It rests on {count(reused, 'reply', 'replies')} reused from earlier runs.")
    return sentences


def scope(results: Results) -> str:
    """Says how many suites, judges and items were tested. Each suite counts its own judges and items."""
    records = results.evaluations
    if not records:
        return ""
    one_of_each_dataset = {(record.file, record.dataset, record.criterion): record for record in records}
    items = {
        (record.file, record.dataset, row["id"])
        for record in one_of_each_dataset.values()
        for row in chain(record.observations, record.sealed_observations)
    }
    suites, judges = {record.file for record in records}, {(record.file, record.judge) for record in records}
    return f"Tested {count(len(suites), 'suite')}, {count(len(judges), 'judge')} and {count(len(items), 'item')}."


def blind_judges(results: Results) -> list[tuple[str, str]]:
    """The title of each judge that does no better with the right pictures, and the sentence that says so."""
    uses = ((record.title, record.image_use) for record in results.evaluations)
    return [(title, use.sentence) for title, use in uses if use and not use.is_shown_to_look]


def on_pictures(results: Results) -> list[str]:
    blind = blind_judges(results)
    others = [title for title, _ in blind[MOST_BLIND_JUDGES:]]
    sentences = [f"{title}: {sentence}" for title, sentence in blind[:MOST_BLIND_JUDGES]]
    return sentences + ([f"Not shown to use the pictures either: {some(others, 3)}."] if others else [])


def provenance(results: Results) -> str:
    """Says when the run finished, at which commit, and against which base."""
    commit, dirty, _ = (results.commit or "").partition("-dirty")
    uncommitted = " with uncommitted changes" if dirty else ""
    place = f", at commit {commit}{uncommitted}" if commit else ""
    base = f", against the base {results.plan.base}" if results.plan.base else ""
    return f"Finished {results.finished}{place}{base}." if results.finished else ""


def accepted_lines(results: Results) -> list[str]:
    return [
        one_line(
            f'Accepted for {check.title}: {change.what}. The reason given: "{change.reason}"'
            if change.reason
            else f"Since the base, in {check.title}: {change.what}."
        )
        for check in results.checks
        for change in check.accepted
    ]


def tally(results: Results) -> str:
    counts: Counter[str] = Counter(check.status for check in results.checks)
    text = ", ".join(f"{counts[status]:,} {word}" for status, word in STATUS_WORDS.items() if status in counts)
    if results.other_failures:
        text += f"{'; ' if text else ''}pytest also failed {some(results.other_failures, 2)}"
    return text


def full_name(check: CheckRecord) -> str:
    return f"{check.label}::{check.test}"


def has_figures(check: CheckRecord) -> bool:
    return check.row is not None and check.status not in ("error", "skipped")


def cells(check: CheckRecord) -> tuple[str, ...]:
    row, name = check.row, full_name(check)
    if row is None or not has_figures(check):
        return check.status, name, "", "", check.limits or "", ""
    return (
        check.status,
        name,
        figure(row.value, row.metric),
        interval(row.ci),
        check.limits or "",
        f"{row.n:,} {row.part or ''}".strip(),
    )


def estimates(evaluation: EvaluationRecord) -> list[tuple[str, ...]]:
    """A header, and a row for each way of making one score from an item's readings."""
    rows = [
        (name, *(number(row.value) for row in group))
        for name, group in groupby(evaluation.estimates, lambda row: row.estimate)
    ]
    return [("Estimate", *dict.fromkeys(row.metric for row in evaluation.estimates)), *rows]


def usage(work: Work) -> list[str]:
    if not work.counted:
        return []
    total = work.computed + work.resumed + work.reused
    replies = count(total, "reply", "replies")
    counted = replies if work.counted == total else f"The {work.counted:,} of {replies} that the server counted"
    written = f", {work.cache_write_tokens:,} written to the cache" if work.cache_write_tokens else ""
    inputs = f"{work.input_tokens:,} input tokens ({work.cached_tokens:,} cached{written})"
    tokens = f"{inputs} and {work.output_tokens:,} output tokens"
    cost = "" if work.cost is None else f", at a cost of {money(work.cost)}"
    earlier = f" Earlier runs paid {money(work.paid_earlier)} of that." if work.paid_earlier else ""
    return [f"{counted} took {tokens}{cost}.{earlier}"]


def distinct_failures(results: Results) -> list[CheckRecord]:
    """Keeps one red check for each message in each suite, since a crash gives all of a judge's tests one message."""
    return list({(check.file, check.message): check for check in results.checks if check.is_red}.values())


def shortened(text: str, longest: int) -> str:
    return text if len(text) <= longest else f"{text[:longest]}... (cut short)"
