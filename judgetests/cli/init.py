"""Write a first suite: from a labelled file of yours, or else with synthetic sample data."""

import argparse
import json
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from judgetests.base.errors import DataError
from judgetests.base.wording import printable, some
from judgetests.cli.arguments import local_registry, open_suite
from judgetests.cli.schema import suite_schema
from judgetests.cli.starter import flags, thresholds
from judgetests.cli.starter.columns import Columns
from judgetests.cli.starter.criteria import ProposedCriterion, proposed_criteria
from judgetests.cli.starter.function import Parameters, function_args, is_in_a_package
from judgetests.cli.starter.judge import model_judge, replay_judge
from judgetests.cli.starter.places import survey_of_the_items
from judgetests.cli.starter.roles import Roles
from judgetests.cli.starter.sample import sample_csv, sample_judge
from judgetests.cli.starter.suite_text import SCHEMA_FILE, suite_text
from judgetests.cli.starter.thresholds import Proposal
from judgetests.data.gold import NoGoldError
from judgetests.judges.function.judge import FunctionJudge
from judgetests.measure.findings import invalid_replies
from judgetests.measure.measurer import Subject
from judgetests.run.evaluation_run import EvaluationRun
from judgetests.suite.checks import DEFAULT_INVALID_RATE, INVALID_RATE
from judgetests.suite.dataset_spec import DatasetSpec

_PLACEHOLDER = '''\
def judge(request):
    """Put your judge here. request["name"] is an item's column. Return a verdict, or your model's reply as text."""
    raise NotImplementedError("this is a placeholder. Put your judge in this function")
'''


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_flags(parser)


def run(arguments: argparse.Namespace) -> int:
    flags.require_companions(arguments)
    name = _name_of(arguments.file) if arguments.file else "sample"
    suite = arguments.out or Path("suites") / f"{name}.yaml"
    if suite.suffix not in (".yaml", ".yml"):
        raise DataError(f"{suite}: a suite's name ends in .yaml")
    draft, new_folders = _Draft(arguments, suite, name), [folder for folder in suite.parents if not folder.exists()]
    try:
        advice = draft.write()
    except BaseException as error:
        for path in draft.created:
            path.unlink()
        for folder in new_folders:
            folder.rmdir()
        if isinstance(error, DataError) and (
            apt := [flag for key, flag in flags.FOR_KEYS.items() if key in str(error)]
        ):
            raise DataError(f"{error}\nWith init, give that as a flag, such as {', or '.join(apt)}") from None
        raise
    wrote = f"Wrote {', '.join(map(str, draft.created))}."
    print(printable("\n".join([suite.read_text(encoding="utf-8"), wrote, *advice])))
    first_run = f"pytest {suite} --judge-update-baseline" if arguments.base_url else f"pytest {suite.parent}"
    print(f"Check the columns and the labels above, then run: {first_run}")
    if arguments.base_url:
        print("That judges each item 5 times, to record the baseline. Add --judge-plan to see its cost first.")
    return 0


def _name_of(file: Path) -> str:
    return re.sub(r"\W+", "_", Path(file.name.lower().removesuffix(".gz")).stem).strip("_") or "items"


class _Draft:
    def __init__(self, arguments: argparse.Namespace, suite: Path, name: str) -> None:
        self._arguments, self._suite, self._name = arguments, suite, name
        self.created: list[Path] = []

    def write(self) -> list[str]:
        """Gives what the user should know."""
        arguments = self._arguments
        self._create(self._suite, "")
        columns = self._columns(arguments.file or self._create(self._suite.with_suffix(".csv"), sample_csv()))
        criteria = proposed_criteria(columns, arguments)
        source = self._source(columns.survey.source)
        dataset = source | columns.dataset_keys(has_a_mean=all(one.task.scale.numeric for one in criteria))
        dataset |= {"frames": arguments.frames} if arguments.frames is not None and columns.pictures else {}
        dataset |= {} if arguments.file else {"labelled_by": "synthetic"}
        name, judge = self._judge(columns, source, criteria)
        judge |= {"range": criteria[0].range} if criteria[0].range and not criteria[0].name else {}
        proposals = [one.usual_thresholds for one in criteria]
        if judge.get("perturbations") == []:
            proposals = [{metric: one for metric, one in own.items() if metric != "rr"} for own in proposals]

        def save() -> None:
            more = [_keys_of(one, columns) for one in criteria]
            text = suite_text(criteria, {self._name: dataset}, {name: judge}, proposals, of_criteria=more)
            self._suite.write_text(text, encoding="utf-8")

        save()
        try:
            proposals, remarks = self._try_out(proposals, is_measured=name in ("recorded", "overlap"))
        except NoGoldError:
            dataset["unlabelled"] = "skip"
            save()
            proposals, remarks = self._try_out(proposals, is_measured=name in ("recorded", "overlap"))
        save()
        if not (schema := self._suite.with_name(SCHEMA_FILE)).exists():
            self._create(schema, json.dumps(suite_schema(local_registry()), indent=1) + "\n")
        return [*remarks, *self._advice(columns, criteria, name, judge, proposals)]

    def _columns(self, data: Path) -> Columns:
        arguments = self._arguments
        given = {role: name for role in flags.COLUMN_FLAGS if (name := getattr(arguments, role))}
        given |= zip("ab", arguments.pair or (), strict=False)
        given |= zip(("chosen", "rejected"), arguments.preference or (), strict=False)
        source = DatasetSpec.model_construct(
            path=data.absolute(),
            rows=arguments.rows,
            where=dict(arguments.where) or None,
            encoding=arguments.encoding,
            quoting=arguments.quoting and arguments.quoting == "true",
            missing=tuple(arguments.missing),
        )
        criteria = [name.strip() for name in arguments.gold.split(",")] if "," in given.get("gold", "") else []
        named = [*arguments.id, *given.values(), *criteria, *(source.where or ())]
        text = given.get("candidate") or given.get("a") or given.get("chosen")
        survey = survey_of_the_items(source, named, given.get("gold") or given.get("chosen"), text)
        if criteria and survey.table.has(arguments.gold):
            criteria = []  # The comma is part of one column's name.
        elif criteria:
            given["gold"] = criteria[0]
        survey = survey.narrowed([*arguments.id, *given.values(), *criteria], flags.labels_named(arguments))
        columns = Columns(survey, Roles.proposed(survey, given, arguments.id, criteria), arguments.gold_values)
        if "gold" not in given:
            columns.require_one_gold()
        return columns

    def _source(self, source: DatasetSpec) -> dict[str, Any]:
        where = {column: list(values) if values[1:] else values[0] for column, values in (source.where or {}).items()}
        keys = {"path": self._relative(source.path), "rows": source.rows, "where": where, "encoding": source.encoding}
        quoting = {} if source.quoting is None else {"quoting": source.quoting}
        return {key: value for key, value in keys.items() if value} | quoting

    def _judge(
        self, columns: Columns, source: Mapping[str, Any], criteria: Sequence[ProposedCriterion]
    ) -> tuple[str, dict[str, Any]]:
        arguments = self._arguments
        if model := arguments.model:
            is_a_folder = not arguments.base_url and Path(model).is_dir()
            model = f"./{self._relative(Path(model))}" if is_a_folder else model
            if arguments.prompt and not arguments.prompt.is_file():
                raise DataError(f"--prompt: there is no file {arguments.prompt}")
            prompt = arguments.prompt and self._relative(arguments.prompt)
            return model_judge(arguments, model, prompt, columns, criteria)
        if arguments.function:
            place, _, name = arguments.function.rpartition(":")
            place = self._relative(Path(place)) if place.endswith(".py") else place
            args = function_args(Parameters.of(arguments.function), arguments.args, columns)
            judge = {"kind": "python", "function": f"{place}:{name}"}
            return "mine", judge | ({"args": args} if args else {})
        if "verdict" in columns.roles.of:
            return "recorded", replay_judge(source, columns, criteria)
        name, code = ("placeholder", _PLACEHOLDER) if arguments.file else ("overlap", sample_judge())
        file = self._create(self._suite.with_name(f"{self._suite.stem}_judge.py"), code)
        return name, {"kind": "python", "function": f"{file.name}:judge"}

    def _try_out(
        self, proposals: Sequence[Mapping[str, Proposal]], *, is_measured: bool
    ) -> tuple[list[dict[str, Proposal]], Sequence[str]]:
        """Finds what is wrong with the file, the prompt or `args`. Gives the thresholds, and remarks on the rows."""
        with open_suite(self._suite, self._arguments, may_infer=is_measured, quiet=True) as suite:
            first = suite.runs[0]
            remarks = first.collector.remarks
            if is_measured:
                return [_measured(*pair) for pair in zip(proposals, suite.runs, strict=True)], remarks
            judge, prompt = first.evaluation.judge, self._arguments.prompt
            if prompt and judge.prompt == self._relative(prompt):
                raise DataError(f"--prompt: a suite would take {prompt} for the prompt itself. End its name in .txt")
            if self._arguments.base_url or self._arguments.function:
                for _, requests in first.collector.batches(first.evaluation.deployed_readings):
                    if isinstance(judge, FunctionJudge):
                        for request in requests:
                            judge.arguments(request)
        return [*map(dict, proposals)], remarks

    def _advice(
        self,
        columns: Columns,
        criteria: Sequence[ProposedCriterion],
        name: str,
        judge: Mapping[str, Any],
        proposals: Sequence[Mapping[str, Proposal]],
    ) -> list[str]:
        arguments = self._arguments
        advice = list({doubt: None for one in criteria for doubt in one.doubts() if arguments.file})
        if not arguments.rows and (where_else := columns.survey.where_else()):
            advice.append(where_else)
        if marks := columns.marks_of_no_label:
            advice.append(f"{some(marks)} is taken for no label. If it is one, list it in --scale or --classes.")
        if not arguments.range and any(one.range for one in criteria):
            advice.append(
                "The verdicts seem to be on a range of their own. If it has fixed ends, give --range WORST,BEST."
            )
        if arguments.model and not arguments.prompt and (unshown := columns.unshown_texts):
            advice.append(f"The prompt does not show {some(unshown)}. If the judge needs that, give --prompt.")
        if arguments.model and columns.pictures:
            advice.append(f"The judge is shown {some([*columns.pictures])} only if it is a vision model.")
        if arguments.function and "args" not in judge:
            advice.append("The function is called with one request. If it takes columns instead, give --args.")
        if arguments.function and is_in_a_package(arguments.function):
            advice.append("If the function's package is not installed, add 'pythonpath = .' to your pytest.ini.")
        if name == "placeholder":
            likely = [repr(column) for column in columns.label_like if columns.is_on_a_scale(column)]
            return [
                *advice,
                f"The run is red until your judge is in {self._suite.stem}_judge.py. "
                "To use a function, a model or a column of verdicts instead, give --function, --model or --verdict.",
                *([f"These could be verdicts: {some(likely)}."] if likely else []),
            ]
        if missed := list({metric: None for own in proposals for metric, one in own.items() if one.missed}):
            return [*advice, f"The judge misses the usual limit on {', '.join(missed)}, so the run will be red."]
        return advice

    def _relative(self, path: Path) -> str:
        return Path(os.path.relpath(path, self._suite.parent)).as_posix()

    def _create(self, path: Path, text: str) -> Path:
        if path.exists():
            raise DataError(f"{path} exists, and is left as it is. Give another --out.")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        self.created.append(path)
        return path


def _keys_of(criterion: ProposedCriterion, columns: Columns) -> dict[str, Any]:
    """Those that a named criterion has beside its task and labels."""
    if not criterion.name:
        return {}
    (column,) = criterion.graded.columns
    labels = {"raters": [column]} if columns.survey.holds_lists(column) else {"gold": column}
    return labels | ({"range": criterion.range} if criterion.range else {})


def _measured(proposals: Mapping[str, Proposal], run: EvaluationRun) -> dict[str, Proposal]:
    if run.measure(Subject(INVALID_RATE)).value > (DEFAULT_INVALID_RATE.max or 0):
        problem = invalid_replies(run.collector.so_far())[0]
        raise DataError(
            f"{run.evaluation.dataset.path.name}: too many verdicts cannot be read. {problem} "
            "If the judge has a range of its own, give --range WORST,BEST or --range any."
        )
    return thresholds.measured(proposals, run.measurer)
