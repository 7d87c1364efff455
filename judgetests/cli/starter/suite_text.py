"""A suite as YAML that a person will edit: short, and with comments."""

from collections.abc import Mapping
from typing import Any

import yaml

from judgetests.cli.starter.thresholds import Proposal

SCHEMA_FILE = "suite.schema.json"


def suite_text(
    task: Mapping[str, Any],
    datasets: Mapping[str, Any],
    name: str,
    judge: Mapping[str, Any],
    proposals: Mapping[str, Proposal],
) -> str:
    def inline(value: object) -> str:
        return yaml.safe_dump([value], default_flow_style=True, sort_keys=False, allow_unicode=True, width=1 << 20)[
            1:-2
        ]

    def block(title: str, entries: Mapping[str, Any]) -> list[str]:
        return ["", f"{title}:", *(line for key, own in entries.items() for line in entry(key, own))]

    def entry(key: str, own: Mapping[str, Any]) -> list[str]:
        return [f"  {inline(key)}:", *(f"    {field}: {inline(value)}" for field, value in own.items())]

    lines = [f"# yaml-language-server: $schema={SCHEMA_FILE}"]
    lines += [f"{key}: {inline(value)}" + "  # worst first" * (key == "scale") for key, value in task.items()]
    lines += [*block("datasets", datasets), *block("judges", {name: judge}), "", "thresholds:"]
    lines += [f"  {metric}: {{{one.bound}: {one.limit:g}}}  # {one.why}" for metric, one in proposals.items()]
    lines += ["", "# To catch any significant drop, uncomment this and run: pytest --judge-update-baseline"]
    return "\n".join([*lines, "# regression: {alpha: 0.05}", ""])
