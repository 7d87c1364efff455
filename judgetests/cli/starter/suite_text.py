"""A suite as YAML that a person will edit: short, and with comments."""

from collections.abc import Mapping, Sequence
from typing import Any

import yaml

from judgetests.cli.starter.criteria import ProposedCriterion
from judgetests.cli.starter.thresholds import Proposal

SCHEMA_FILE = "suite.schema.json"


def suite_text(
    criteria: Sequence[ProposedCriterion],
    datasets: Mapping[str, Any],
    judges: Mapping[str, Any],
    proposals: Sequence[Mapping[str, Proposal]],
    *,
    of_criteria: Sequence[Mapping[str, Any]],
) -> str:
    """`proposals` and `of_criteria`, their further keys, are in the order of the criteria."""
    first = criteria[0]
    lines = [f"# yaml-language-server: $schema={SCHEMA_FILE}"]
    lines += _keys({"task": first.keys["task"]} if first.name else first.keys, "")
    lines += [*_block("datasets", datasets), *_block("judges", judges), ""]
    if first.name is None:
        lines += _thresholds(proposals[0], "")
    else:
        lines.append("criteria:")
        for one, more, limits in zip(criteria, of_criteria, proposals, strict=True):
            own = {key: value for key, value in one.keys.items() if (key, value) != ("task", first.keys["task"])}
            lines += [f"  {_inline(one.name)}:", *_keys({**more, **own}, "    "), *_thresholds(limits, "    ")]
    if any(judge["kind"] == "endpoint" for judge in judges.values()):
        lines += ["", "# A server's verdicts vary, so the baseline holds 5 readings. A run asks again only in doubt."]
        return "\n".join([*lines, "regression: {alpha: 0.05, repeats: 5}", ""])
    lines += ["", "# To catch any significant drop, uncomment this and run: pytest --judge-update-baseline"]
    return "\n".join([*lines, "# regression: {alpha: 0.05}", ""])


def _inline(value: object) -> str:
    return yaml.safe_dump([value], default_flow_style=True, sort_keys=False, allow_unicode=True, width=1 << 20)[1:-2]


def _keys(keys: Mapping[str, Any], indent: str) -> list[str]:
    return [f"{indent}{key}: {_inline(value)}" + "  # worst first" * (key == "scale") for key, value in keys.items()]


def _block(title: str, entries: Mapping[str, Any]) -> list[str]:
    return [
        "",
        f"{title}:",
        *(line for key, own in entries.items() for line in [f"  {_inline(key)}:", *_keys(own, "    ")]),
    ]


def _thresholds(proposals: Mapping[str, Proposal], indent: str) -> list[str]:
    limits = [f"{indent}  {metric}: {{{one.bound}: {one.limit:g}}}  # {one.why}" for metric, one in proposals.items()]
    return [f"{indent}thresholds:", *limits]
