"""Loads an earlier version of a suite, whose judges' code, prompts and models may be gone."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from judgetests.suite.document import Document
from judgetests.suite.evaluation import Evaluation
from judgetests.suite.key_roles import JUDGE_ROLES, PROMPT_KEYS, SUITE_ROLES
from judgetests.suite.load import load_suite
from judgetests.suite.schema import SuiteSpec
from judgetests.suite.variants import with_variants
from judgetests.suite.vocabulary import Vocabulary

_KEPT = {*JUDGE_ROLES.checks, "baseline_from", "range", "scale"}
"""The keys that a placeholder keeps. `range` and `scale` decide which checks are allowed."""


def load_base_version(document: Document, vocabulary: Vocabulary) -> tuple[Evaluation, ...]:
    """Loads a suite's checks and datasets. Each judge except a replay becomes a placeholder, which cannot be asked."""
    document = with_variants(document)
    content = document.content
    if isinstance(content, dict):
        content = {key: value for key, value in content.items() if key not in SUITE_ROLES.judge}
    written = document.validate(SuiteSpec, content, ()).judges
    judges = {name: _placeholder(keys) for name, keys in written.items() if keys.get("datasets") != []}
    return load_suite(replace(document, content=content | {"judges": judges}), vocabulary)


def _placeholder(keys: Mapping[str, Any]) -> dict[str, Any]:
    if keys.get("kind") == "replay":
        return {key: value for key, value in keys.items() if key not in (*PROMPT_KEYS, "depends_on")}
    return {"kind": "python", "function": "never:asked"} | {key: value for key, value in keys.items() if key in _KEPT}
