"""What changed in a judge since its baseline, in words."""

import difflib
import json
from collections.abc import Mapping
from typing import Any

from judgetests.base.wording import excerpt
from judgetests.evidence.evidence import Evidence
from judgetests.gate.baselines.baseline import Baseline

_LONG_TEXTS = ("prompt", "system", "text_pair", "rubric")
_DIFF_LINES = 30


def settings_then_and_now(baseline: Baseline, evidence: Evidence) -> tuple[dict[str, Any], dict[str, Any]]:
    return {**baseline.judge, **baseline.environment}, {**evidence.identity, **evidence.environment}


def changed_keys(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    return [key for key in sorted({*old, *new}) if old.get(key) != new.get(key)]


def judge_changes(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    lines = [line for key in changed_keys(old, new) for line in _describe_change(key, old, new)]
    return ["Changed in the judge:", *lines] if lines else []


def _describe_change(key: str, old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    if not key.endswith(_LONG_TEXTS):
        return [f"  {key}: {' -> '.join(excerpt(side[key]) if key in side else 'default' for side in (old, new))}"]
    values = (side.get(key, "") for side in (old, new))
    before, after = (
        (value if isinstance(value, str) else json.dumps(value, indent=1)).splitlines() for value in values
    )
    diff = [line for line in list(difflib.unified_diff(before, after, n=1, lineterm=""))[2:] if line[:2] != "@@"]
    return [f"  {key}:", *(f"    {line}" for line in diff[:_DIFF_LINES]), *(["    ..."] if diff[_DIFF_LINES:] else [])]
