"""Upgrades the checks of a results.json of format 1, which kept some facts only in its messages."""

from typing import Any

_UNEXPECTED_PASS = "The judge is declared to fail this. Take it off its 'xfail' list."


def upgraded_check(check: dict[str, Any]) -> dict[str, Any]:
    status, message, prefix = check.get("status"), check.get("message", ""), f"{check['test']}: "
    outcome: str | None
    if status == "passed" or message.endswith(_UNEXPECTED_PASS):
        outcome = "met"
    else:
        outcome = "missed" if status == "xfailed" or message.startswith(prefix) else None
    return check | {
        "outcome": outcome,
        "lines": [line.strip() for line in message.removeprefix(prefix).splitlines()] if outcome else [],
        "notes": [{"text": line.strip()} for line in (check.get("note") or "").splitlines()],
        "is_on_the_interval": (check.get("limits") or "").startswith("CI "),
    }
