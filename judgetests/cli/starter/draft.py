"""Writes a proposed suite, tries it out, and removes it again if it does not work."""

import argparse
import json
import math
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from judgetests.base.errors import DataError
from judgetests.base.wording import interval, number, some
from judgetests.cli.arguments import local_registry, open_suite
from judgetests.cli.schema import suite_schema
from judgetests.cli.starter.asking import Choice, UnclearError
from judgetests.cli.starter.function import source_file
from judgetests.cli.starter.proposal import Proposal
from judgetests.cli.starter.sample import PLACEHOLDER_JUDGE, sample_csv, sample_judge
from judgetests.data.gold import NoGoldError
from judgetests.gate.thresholds import shortfall
from judgetests.judges.function.judge import FunctionJudge
from judgetests.measure.findings import invalid_replies
from judgetests.measure.measurer import Subject
from judgetests.run.evaluation_run import EvaluationRun
from judgetests.suite.checks import DEFAULT_INVALID_RATE, INVALID_RATE
from judgetests.tasks.scale import label_key

SCHEMA_FILE = "suite.schema.json"
_SERVERS_REGRESSION = """\
# A server's verdicts vary, so the baseline holds 5 readings. A run asks again only in doubt.
regression: {alpha: 0.05, repeats: 5}
"""
_OPTIONAL_REGRESSION = """\
# To catch any significant drop, uncomment this and run: pytest --judge-update-baseline
# regression: {alpha: 0.05}
"""
_KEYS_AS_FLAGS = "If that asks for a key, give its flag: --gold-values, --missing, --where, --id or --rater."


class Threshold(NamedTuple):
    bound: str
    """min or max."""
    limit: float
    why: str = "a usual limit, not measured"
    is_missed: bool = False


class Draft:
    def __init__(self, arguments: argparse.Namespace) -> None:
        stem = Path(arguments.file.name.lower().removesuffix(".gz")).stem if arguments.file else "sample"
        self._arguments, self._name = arguments, re.sub(r"\W+", "_", stem).strip("_") or "items"
        self.suite: Path = arguments.out or Path("suites") / f"{self._name}.yaml"
        self.created: list[Path] = []
        self._thresholds: list[dict[str, Threshold]] = []
        if self.suite.suffix not in (".yaml", ".yml"):
            raise DataError(f"{self.suite}: a suite's name ends in .yaml")

    def write(self) -> list[str]:
        """Returns advice for the user. Leaves nothing behind if it raises."""
        new_folders = [folder for folder in self.suite.parents if not folder.exists()]
        try:
            self._propose()
            try:
                remarks = self._try_out()
            except NoGoldError:
                self._dataset["unlabelled"] = "skip"
                remarks = self._try_out()
            self._save()
            if not self.suite.with_name(SCHEMA_FILE).exists():
                self._create(self.suite.with_name(SCHEMA_FILE), json.dumps(suite_schema(local_registry()), indent=1))
        except BaseException:
            for path in self.created:
                path.unlink()
            for folder in filter(Path.exists, new_folders):
                folder.rmdir()
            raise
        return [*remarks, *self._advice()]

    def _propose(self) -> None:
        arguments, suite = self._arguments, self.suite
        self._create(suite, "")
        file = arguments.file or self._create(suite.with_suffix(".csv"), sample_csv())
        self._proposal = proposal = Proposal(file, suite, arguments)
        self._dataset = proposal.dataset() | ({} if arguments.file else {"labelled_by": "synthetic"})
        self._judge_name, self._judge = proposal.judge() or self._new_function()
        first = proposal.criteria[0]
        self._judge |= {"range": first.range} if first.range and not first.name else {}
        for criterion in proposal.criteria:
            limits = criterion.usual_thresholds()
            if self._judge.get("perturbations") == []:
                limits.pop("rr", None)  # It needs both orders of a pair.
            self._thresholds.append({metric: Threshold(*limit) for metric, limit in limits.items()})

    def _new_function(self) -> tuple[str, dict[str, Any]]:
        name, code = ("placeholder", PLACEHOLDER_JUDGE) if self._arguments.file else ("overlap", sample_judge())
        file = self._create(self.suite.with_name(f"{self.suite.stem}_judge.py"), code)
        return name, {"kind": "python", "function": f"{file.name}:judge"}

    def _try_out(self) -> list[str]:
        """Finds what is wrong with the file, the prompt or `args`, and measures a judge that is free to ask."""
        arguments, is_free = self._arguments, self._judge_name in ("recorded", "overlap")
        self._save()
        with open_suite(self.suite, arguments, may_infer=is_free, quiet=True) as suite:
            first, judge = suite.runs[0], suite.runs[0].evaluation.judge
            try:
                remarks = list(first.collector.remarks)
            except DataError as error:
                raise type(error)(f"{error}\n{_KEYS_AS_FLAGS}") from None
            if is_free:
                self._thresholds = [*map(_measured, self._thresholds, suite.runs)]
            if arguments.prompt and judge.prompt == self._judge["prompt"]:
                raise DataError(f"--prompt: a suite would take {judge.prompt} for the prompt. End its name in .txt")
            if arguments.base_url or arguments.function:
                for _, requests in first.collector.batches(first.evaluation.deployed_readings):
                    if isinstance(judge, FunctionJudge):
                        for request in requests:
                            judge.arguments(request)
        return remarks

    def _save(self) -> None:
        criteria = self._proposal.criteria
        shared = {"task": criteria[0].keys["task"]} if criteria[0].name else criteria[0].keys
        lines = [f"# yaml-language-server: $schema={SCHEMA_FILE}", *_yaml_lines(shared, "")]
        lines += ["", "datasets:", f"  {_inline(self._name)}:", *_yaml_lines(self._dataset, "    ")]
        lines += ["", "judges:", f"  {self._judge_name}:", *_yaml_lines(self._judge, "    "), ""]
        lines += ["criteria:"] if criteria[0].name else []
        for criterion, thresholds in zip(criteria, self._thresholds, strict=True):
            indent = "    " if criterion.name else ""
            if criterion.name:
                keys = self._proposal.criterion_keys(criterion)
                keys = {key: value for key, value in keys.items() if value != shared.get(key)}
                lines += [f"  {_inline(criterion.name)}:", *_yaml_lines(keys, indent)]
            lines.append(f"{indent}thresholds:")
            for metric, (bound, limit, why, _) in thresholds.items():
                lines.append(f"{indent}  {metric}: {{{bound}: {limit:g}}}  # {why}")
        lines += ["", _SERVERS_REGRESSION if self._arguments.base_url else _OPTIONAL_REGRESSION]
        self.suite.write_text("\n".join(lines), encoding="utf-8")

    def _advice(self) -> list[str]:
        arguments, proposal, advice = self._arguments, self._proposal, []
        survey, roles = proposal.survey, proposal.roles
        marks = [text for text in survey.filled(*roles.label_columns) if label_key(text) in survey.missing]
        if marks and not arguments.missing:
            advice.append(f"{some(marks)} is taken for no label. If it is one, list it in --scale or --classes.")
        if proposal.notes:
            advice.append(f"No judge sees {some(proposal.notes, 12)}. Take one off 'notes' if it gives no gold away.")
        if not arguments.range and any(criterion.range for criterion in proposal.criteria):
            advice.append("The verdicts are not on gold's scale. If their range has ends, give --range WORST,BEST.")
        if arguments.model and roles["images"]:
            advice.append(f"The judge is shown {some(roles['images'])} only if it is a vision model.")
        if arguments.function and "args" not in self._judge:
            advice.append("The function is called with one request. If it takes columns instead, give --args.")
        if arguments.function and _is_in_a_package(arguments.function):
            advice.append("If the function's package is not installed, add 'pythonpath = .' to your pytest.ini.")
        if self._judge_name == "placeholder":
            advice.append(f"The run is red until your judge is in {self.suite.stem}_judge.py.")
            advice.append("To use a function, a model or recorded verdicts, give --function, --model or --verdict.")
        missed = {metric for limits in self._thresholds for metric, limit in limits.items() if limit.is_missed}
        if missed:
            advice.append(f"The judge misses the usual limit on {', '.join(sorted(missed))}, so the run will be red.")
        return advice

    def _create(self, path: Path, text: str) -> Path:
        if path.exists():
            raise DataError(f"{path} exists, and is left as it is. Give another --out.")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        self.created.append(path)
        return path


def _is_in_a_package(function: str) -> bool:
    """Whether it is in a package of this folder, from which pytest does not import by default."""
    file = source_file(function)
    return file.is_file() and (".py:" not in function or file.with_name("__init__.py").exists())


def _measured(thresholds: Mapping[str, Threshold], run: EvaluationRun) -> dict[str, Threshold]:
    """A limit that the judge meets is tightened to the edge of its interval. One that it misses is kept."""
    if run.measure(Subject(INVALID_RATE)).value > (DEFAULT_INVALID_RATE.max or 0):
        choices = [Choice("range", "", "the judge has another range than gold", "WORST,BEST")]
        choices.append(Choice("range", "any", "its range has no ends"))
        choices.append(Choice("verdict", "", "leave these verdicts out"))
        raise UnclearError(
            f"too many verdicts cannot be read. {invalid_replies(run.collector.evidence_so_far())[0]}", choices
        )
    measured = {}
    for metric, (bound, limit, *_) in thresholds.items():
        result = run.measurer.measure(Subject(metric))
        why = f"measured {number(result.value)}" + (f" (95% CI {interval(result.ci)})" if interval(result.ci) else "")
        least, most = (limit, None) if bound == "min" else (None, limit)
        is_missed = math.isnan(result.value) or bool(shortfall(least, most, result.value, result.value))
        if interval(result.ci):
            low, high = math.floor(result.ci[0] * 100) / 100, math.ceil(result.ci[1] * 100) / 100
            limit = max(limit, low) if bound == "min" else min(limit, high)
        measured[metric] = Threshold(bound, limit, why, is_missed)
    return measured


def _inline(value: object) -> str:
    return yaml.safe_dump([value], default_flow_style=True, sort_keys=False, allow_unicode=True, width=1 << 20)[1:-2]


def _yaml_lines(keys: Mapping[str, Any], indent: str) -> list[str]:
    comments = {"scale": "  # worst first", "notes": "  # no judge sees these"}
    return [f"{indent}{key}: {_inline(value)}{comments.get(key, '')}" for key, value in keys.items()]
