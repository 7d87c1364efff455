"""From a file and the flags to a suite's keys."""

import argparse
import os
import re
from functools import cached_property
from pathlib import Path
from typing import Any

from judgetests.base.errors import DataError
from judgetests.base.text_files import read_text
from judgetests.cli.starter import contexts, criteria, doubts, flags, scorers
from judgetests.cli.starter.asking import Choice, UnclearError
from judgetests.cli.starter.function import Parameters, function_args, read_parameters
from judgetests.cli.starter.roles import Roles, usual_headings
from judgetests.cli.starter.survey import Survey
from judgetests.data.cells import column_key
from judgetests.prompts.templates import names_in_template
from judgetests.suite.dataset_spec import DatasetSpec
from judgetests.tasks.reading_names import FLIP
from judgetests.tasks.scale import label_key

FRAMES = 5
IMAGE_SIZE = 512
"""One of SmolVLM's tiles. Left whole, a frame of 1600 x 900 is cut into over a dozen."""


class Proposal:
    def __init__(self, file: Path, suite: Path, arguments: argparse.Namespace) -> None:
        self._suite, self._arguments = suite, arguments
        self._parameters = read_parameters(arguments.function) if arguments.function else Parameters()
        written = {role: vars(arguments)[role] for role in flags.COLUMN_FLAGS if vars(arguments)[role] is not None}
        self.survey = self._read(file, [name for text in written.values() for name in [text, *flags.split(text)]])
        given = {role: self._columns_named(text) for role, text in written.items() if text or role != "id"}
        self.roles = Roles(self.survey, given, self._used_by_judge())
        scorers.require_labels_of_people(self.roles)
        doubts.require_known_columns(self.roles)
        doubts.require_windows_of_shared_videos(self.roles)
        doubts.require_ids_of_items(self.roles)
        doubts.require_raters_of_repeated_items(self.roles)
        self._gold_values = criteria.gold_values(self.survey, self.roles, arguments.gold_values)
        self.criteria = criteria.proposed_criteria(self.survey, self.roles, self._gold_values, arguments)

    def _read(self, file: Path, named: list[str]) -> Survey:
        arguments = self._arguments
        source = DatasetSpec.model_construct(
            path=file.absolute(),
            rows=arguments.rows,
            where=dict(arguments.where) or None,
            encoding=arguments.encoding,
            quoting=arguments.quoting and arguments.quoting == "true",
            media_root=arguments.media_root and arguments.media_root.absolute(),
            missing=tuple(arguments.missing),
        )
        labels = [label.rpartition("=")[2] for labels in [*arguments.scale, *arguments.classes] for label in labels]
        named = [*filter(None, named), *(source.where or ())]
        return Survey.read(source, named, usual_headings(), [*labels, *arguments.gold_values])

    def _columns_named(self, text: str) -> list[str]:
        names = [text] if self.survey.table.has(text) else flags.split(text)  # A column's name may hold a comma.
        for name in names:
            self.survey.table.require(name, "If it is inside a list of each row, give --rows too.")
        return [*map(column_key, names)]

    def _used_by_judge(self) -> set[str]:
        prompt = self._arguments.prompt
        if prompt and not prompt.is_file():
            raise DataError(f"--prompt: there is no file {prompt}")
        in_prompt = names_in_template(read_text(prompt, most_megabytes=1)) if prompt else ()
        return {*map(column_key, [*in_prompt, *self._parameters.required, *self._arguments.args.values()])}

    @cached_property
    def _renamed(self) -> dict[str, str]:
        """The suite's name for each text and nested picture, to the file's column."""
        roles = self.roles
        names = {role: roles[role][0] for role in ("question", "reference", "candidate") if roles[role]}
        names |= zip("ab", roles["pair"], strict=False)
        names |= contexts.context_names(roles)
        # Its object becomes a note, and a judge sees nothing within a note unless the suite renames it.
        nested = [path for path in roles["images"] if path != self.survey.outermost(path)]
        return names | {re.sub(r"\W+", "_", path): path for path in nested if path not in names.values()}

    def dataset(self) -> dict[str, Any]:
        survey, roles, first = self.survey, self.roles, self.criteria[0]
        lists = [column for column in roles["gold"] if survey.holds_lists(column)]
        columns: dict[str, Any] = {"id": _one_or_list(roles["id"])} if roles["id"] else {}
        columns |= self._renamed | ({"gold": roles["gold"][0]} if roles["gold"] and not (first.name or lists) else {})
        raters = roles.rater_columns or ([] if first.name else lists)
        takes_gold_from_raters = roles.has_a_row_per_rater or lists or (raters and not roles["gold"])
        has_a_mean = all(criterion.task.scale.numeric for criterion in self.criteria)
        names = {column: name for name, column in self._renamed.items()}
        keys = {
            "rows": survey.source.rows,
            "where": {column: _one_or_list(values) for column, values in self._arguments.where},
            "columns": {name: column for name, column in columns.items() if column != name},
            "preference": dict(zip(("chosen", "rejected"), roles["preference"], strict=False)),
            "gold_values": dict(self._gold_values),
            "missing": list(survey.source.missing),
            "raters": {"by": roles["rater"][0]} if roles.has_a_row_per_rater else raters,
            "gold_from": takes_gold_from_raters and ("mean" if has_a_mean else "majority"),
            "cluster": _one_or_list([names.get(column, column) for column in roles["cluster"]]),
            "system": _one_or_list(roles["system"]),
            "slices": roles["slices"],
            "images": [names.get(column, column) for column in roles["images"]],
            "media_root": survey.source.media_root and self.relative(survey.source.media_root),
            "window": dict(zip(("start", "end"), roles["window"], strict=False)),
            "frames": FRAMES if any("frames" in survey.pictures_in(column) for column in roles["images"]) else None,
            "notes": self.notes,
        }
        return self._file_keys() | {key: value for key, value in keys.items() if value}

    @cached_property
    def notes(self) -> list[str]:
        """Each is a whole column of the file, unless the judge reads another part of that column."""
        survey, roles = self.survey, self.roles
        shown = {survey.outermost(path) for path in roles["shown"]} | {*roles["context"]}
        hidden = [*roles.notes, *roles["verdict"]]
        notes = dict.fromkeys(path if survey.outermost(path) in shown else survey.outermost(path) for path in hidden)
        # A column whose name the suite gives to another is replaced by that one, which a note would hide.
        whole = [name for name in notes if name not in survey.table.private and name not in self._renamed]
        return [*dict.fromkeys([*whole, *contexts.labels_in_content(roles)])]

    def criterion_keys(self, criterion: criteria.ProposedCriterion) -> dict[str, Any]:
        (column,) = criterion.columns
        labels = {"raters": [column]} if self.survey.holds_lists(column) else {"gold": column}
        return labels | ({"range": criterion.range} if criterion.range else {}) | criterion.keys

    def judge(self) -> tuple[str, dict[str, Any]] | None:
        """Its name and its keys. None if neither the flags nor the file give one."""
        if self._arguments.model:
            return "served" if self._arguments.base_url else "local", self._model()
        if self._arguments.function:
            return "mine", self._function()
        return ("recorded", self._replay()) if self.roles["verdict"] else None

    def _model(self) -> dict[str, Any]:
        arguments, model = self._arguments, self._arguments.model
        keys = {"prompt": self._prompt(), **({"image_size": IMAGE_SIZE} if self.roles["images"] else {})}
        if arguments.base_url:
            key = {"api_key_env": arguments.api_key_env} if arguments.api_key_env else {}
            api = {"api": arguments.api} if arguments.api else {}
            return {"kind": "endpoint", **api, "base_url": arguments.base_url, "model": model, **key, **keys}
        model = f"./{self.relative(Path(model))}" if Path(model).is_dir() else model
        readout = {"readout": "generate"} if self.criteria[0].task.scale.labels is None else {}
        return {"kind": "transformers", "model": model, **keys, **readout}

    def _prompt(self) -> str:
        roles = self.roles
        if self._arguments.prompt:
            return self.relative(self._arguments.prompt)
        if roles.has_candidates or roles.traces:
            texts = [column for column in roles.notes if self.survey.holds_prose(column)]
            if texts and not (roles["question"] or roles.traces) and self._arguments.question is None:
                choices = [Choice("question", flags.join([name]), self.survey.sample_values(name)) for name in texts]
                choices.append(Choice("question", "", "no, the candidate is enough"))
                raise UnclearError("must the judge see another text, such as a question or a source?", choices)
            return "default"
        if not roles["images"] or self.criteria[0].name:
            raise doubts.unclear_columns(roles, "which column holds the answers that the model is to judge?")
        asked = "{{ question }}" if roles["question"] else "Judge what you see."
        return "{{ all_images }}" + asked + " Reply with the label alone: {{ labels | join(', ') }}."

    def _function(self) -> dict[str, Any]:
        roles, (place, _, name) = self.roles, self._arguments.function.rpartition(":")
        others = [column for role in ("id", "cluster", "system", "slices", "images") for column in roles[role]]
        visible = {column: column for column in [*others, *map(self.survey.outermost, roles["shown"])]}
        visible |= {side: side for side in "ab" if roles["preference"]}
        visible |= {column: name for name, column in self._renamed.items()}
        args = function_args(self._parameters, self._arguments.args, visible)
        place = self.relative(Path(place)) if place.endswith(".py") else place
        return {"kind": "python", "function": f"{place}:{name}"} | ({"args": args} if args else {})

    def _replay(self) -> dict[str, Any]:
        first, holder = self.criteria[0], self.roles["verdict"][0]
        judge: dict[str, Any] = {"kind": "replay", **self._file_keys()}
        if first.name:
            columns = {criterion.name: criterion.verdict for criterion in self.criteria}
            is_one_object = all(path == f"{holder}.{name}" for name, path in columns.items())
            judge["columns"] = {"verdict": holder} if is_one_object else columns
        elif first.verdict:
            verdicts, mapped = self.survey.labels(first.verdict), set(map(label_key, self._gold_values))
            others = verdicts.keys() - mapped - first.labels.keys()
            judge["read"] = read = "output" if any(" " in verdicts[key] for key in others) else "verdict"
            judge |= {"columns": {read: first.verdict}} if first.verdict != read else {}
            if verdicts.keys() & mapped and not any(isinstance(key, float) for key in others):
                # `labels` replaces the scale's, so it must list those that stand for themselves too.
                unmapped = [name for name in first.task.scale.names if label_key(name) not in mapped]
                judge["labels"] = {name: criteria.as_written(name) for name in unmapped} | dict(self._gold_values)
        return judge | ({"perturbations": []} if first.task.reordering == FLIP else {})  # The file has one order only.

    def _file_keys(self) -> dict[str, Any]:
        source = self.survey.source
        keys = {"path": self.relative(source.path), "encoding": source.encoding, "quoting": source.quoting}
        return {key: value for key, value in keys.items() if value is not None}

    def relative(self, path: Path) -> str:
        return Path(os.path.relpath(path, self._suite.parent)).as_posix()


def _one_or_list(values: list[str]) -> str | list[str]:
    return values[0] if len(values) == 1 else values
