"""Made-up results, of any size."""

from judgetests.gate.outcome import Note
from judgetests.results.gather import CheckResult, gather
from judgetests.results.records import CheckRecord, Row, RunPlan

DETECTABLE = "Smallest drop that these items can detect (if nothing else changes): kappa 0.059."


def check(judge, status="passed", name="kappa", **fields):
    place = {"suite": "suite", "file": "suite.yaml", "judge": judge, "dataset": "d"}
    if name == "kappa" and status != "error":
        value = 0.8 if status == "passed" else 0.4
        row = Row(**place, metric=name, value=value, ci=(value - 0.1, value + 0.1), n=200)
        fields = {"row": row, "min": 0.6, "limits": ">= 0.6"} | fields
    return CheckRecord(**place, test=f"{name}[{judge}-d]", line=1, status=status, **{"message": "Measured"} | fields)


def run_of(checks, **fields):
    plan = RunPlan(tests={"suite.yaml": [record.test for record in checks]})
    return gather([CheckResult(check=record) for record in checks], plan=plan).model_copy(update=fields)


def green_checks(judges):
    """A threshold and a regression test for each."""
    return [
        record
        for n in range(judges)
        for record in (check(f"j{n}"), check(f"j{n}", name="regression", notes=[Note(DETECTABLE, "routine")]))
    ]


def guessing(project, right):
    """A judge that is right on this many of the 100 items."""
    project.rows("items.jsonl", [{"id": f"i{n}", "n": n, "gold": n % 5 + 1} for n in range(100)])
    project.function(f"return (request['n'] + (request['n'] >= {right})) % 5 + 1")
