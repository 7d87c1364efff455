"""What a template can name besides an item's columns."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

from judgetests.data.images import Image
from judgetests.data.items import Item
from judgetests.data.layout import ROLES
from judgetests.prompts.aliases import AliasedFields, aliases_of, under_aliases
from judgetests.prompts.templates import render
from judgetests.prompts.view import View
from judgetests.suite.criterion import Criterion
from judgetests.suite.judge_spec import JudgeSpec


def template_variables(judge: JudgeSpec, item: Item, view: View, images: tuple[Image, ...]) -> dict[str, Any]:
    labels = view.task.listed(view.labels)
    others = (
        exemplar
        for exemplar in view.exemplar_pool
        if not _is_the_item(exemplar, item) and _can_be_written(exemplar, view)
    )
    shown = islice(others, judge.exemplars.count if judge.exemplars else 0)
    exemplar_aliases = aliases_of(judge.exemplars) if judge.exemplars else {}
    parts = {
        **under_aliases(view.fields, view.aliases),
        "labels": labels,
        "exemplars": [
            AliasedFields({**exemplar.fields, "label": view.label_for(exemplar.gold)}, exemplar_aliases)
            for exemplar in shown
        ],
        "candidate_first": view.candidate_first,
        "all_images": images,
    } | ({"verdict_fields": view.verdict_fields} if view.verdict_fields else {})
    # Without a rubric, a column that happens to have one of these names is what the template means.
    return parts | dict(view.fields) if judge.rubric is None else {**view.fields, **parts, **_rubric(view, labels)}


def verdict_field(criterion: Criterion) -> dict[str, Any]:
    task, labels = criterion.judge_task, criterion.judge_task.listed(criterion.labels)
    values = f"one of {', '.join(labels)}" if criterion.labels else f"a number from {labels[0]} to {labels[1]}"
    return {
        "name": criterion.judge.field or criterion.name,
        "labels": labels,
        "values_in_words": f"{values}, where {labels[-1]} is best" if task.can_average else values,
        "description": criterion.spec.description or "",
        "task": task,
        "meanings": criterion.labels,
    }


def _can_be_written(exemplar: Item, view: View) -> bool:
    """A score has a nearest label, but a class that the judge has no label for would be shown as another."""
    return view.task.can_average or exemplar.gold in view.labels.values()


def _rubric(view: View, labels: list[str]) -> dict[str, Any]:
    def text(source: str) -> str:
        return "".join(map(str, render(source, {"labels": labels}))) if "{" in source else source

    meanings = {view.scale.value_of(label): description for label, description in view.rubric.levels.items()}
    return {
        "rubric": text(view.rubric.text),
        "criteria": [text(criterion) for criterion in view.rubric.criteria],
        "levels": [
            {"label": view.label_for(value), "description": text(description)}
            for value, description in meanings.items()
            if value is not None and (value in view.labels.values() or not view.labels)
        ],
    }


def other_than(items: Sequence[Item], pool: Sequence[Item]) -> list[Item]:
    """The exemplars that are none of these items. They go by their texts, since two files may share ids by chance."""

    def key(item: Item) -> str:
        return repr([item.fields.get(role) for role in roles] or item.id)

    roles = [role for role in ROLES if items and pool and role in items[0].columns and role in pool[0].columns]
    taken = set(map(key, items))
    return [exemplar for exemplar in pool if key(exemplar) not in taken]


def _is_the_item(exemplar: Item, item: Item) -> bool:
    """Compares ids and texts, since a pool may hold the same item under another id."""
    shared = exemplar.fields.keys() & item.fields.keys() & set(ROLES)
    return exemplar.id == item.id or (
        bool(shared) and all(exemplar.fields[name] == item.fields[name] for name in shared)
    )
