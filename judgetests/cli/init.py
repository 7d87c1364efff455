"""Write a first suite: from a labelled file of yours, or else with synthetic sample data."""

import argparse
import json
import os
import re
from pathlib import Path
from typing import Any

from judgetests.base.errors import DataError
from judgetests.base.wording import short_path, some
from judgetests.cli.arguments import local_registry, open_suite
from judgetests.cli.schema import suite_schema
from judgetests.cli.starter import thresholds
from judgetests.cli.starter.columns import Columns
from judgetests.cli.starter.sample import sample_csv, sample_judge
from judgetests.cli.starter.scales import as_written, proposed_task
from judgetests.cli.starter.suite_text import SCHEMA_FILE, suite_text
from judgetests.cli.starter.thresholds import Proposal
from judgetests.measure.findings import invalid_replies
from judgetests.measure.measurer import Subject
from judgetests.suite.checks import DEFAULT_INVALID_RATE, INVALID_RATE
from judgetests.suite.fields import known_encoding, scale_of
from judgetests.tasks.built_in import TASKS
from judgetests.tasks.readings import FLIP
from judgetests.tasks.scale import label_key
from judgetests.tasks.task import ScaleKeys, Task

_PLACEHOLDER = '''\
def judge(request):
    """Put your judge here. request["name"] is an item's column. Return a verdict, or your model's reply as text."""
    raise NotImplementedError("this is a placeholder. Put your judge in this function")
'''

_FLAGS = {"gold_values": "--gold-values true=hallucinated,false=faithful", "encoding:": "--encoding cp1252"}
"""For errors that ask for a key of the suite, which does not exist yet."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file", nargs="?", type=Path, metavar="FILE", help="labelled items: CSV, .xlsx, JSON or Parquet"
    )
    parser.add_argument("--out", type=Path, metavar="SUITE.yaml", help="(default: suites/, under the file's name)")
    for role, what in (
        ("id", "ids"),
        ("gold", "labels"),
        ("candidate", "answers to judge"),
        ("verdict", "a judge's recorded verdicts"),
    ):
        parser.add_argument(f"--{role}", metavar="COLUMN", help=f"the column of {what}, if its name does not show it")
    labels = parser.add_mutually_exclusive_group()
    for flag, what in (("--scale", "worst first: poor,fair,good"), ("--classes", "that have no order: cat,dog,bird")):
        labels.add_argument(flag, type=lambda text: [*map(str.strip, text.split(","))], help=f"labels, {what}")
    parser.add_argument(
        "--gold-values", type=_meanings, default={}, metavar="LABEL=MEANING,...", help="what the labels mean: 1=A,2=B"
    )
    parser.add_argument("--encoding", type=_encoding, help="the file's, where it cannot be told: gbk")
    parser.add_argument("--model", help="the judge: a Hugging Face name or folder, or a name that --base-url serves")
    parser.add_argument(
        "--base-url", metavar="URL", help="an OpenAI-compatible server, such as http://127.0.0.1:8000/v1"
    )
    parser.add_argument("--api-key-env", metavar="NAME", help="the variable that holds that server's key")


def _meanings(text: str) -> dict[str, str]:
    pairs = [[part.strip() for part in entry.split("=")] for entry in text.split(",")]
    if not all(len(pair) == 2 and all(pair) for pair in pairs):
        raise argparse.ArgumentTypeError("give each label and its meaning, as in true=hallucinated,false=faithful")
    return dict(pairs)


def _encoding(name: str) -> str:
    try:
        return known_encoding(name)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def run(arguments: argparse.Namespace) -> int:
    if (arguments.base_url and not arguments.model) or (arguments.api_key_env and not arguments.base_url):
        raise DataError("--api-key-env needs --base-url, and that needs --model")
    name = re.sub(r"\W+", "_", arguments.file.stem).strip("_").lower() or "items" if arguments.file else "sample"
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
        if isinstance(error, DataError) and (flags := [flag for key, flag in _FLAGS.items() if key in str(error)]):
            raise DataError(f"{error}\nWith init, give that as a flag, such as {flags[0]}") from None
        raise
    print(suite.read_text(encoding="utf-8"), f"Wrote {', '.join(map(str, draft.created))}.", *advice, sep="\n")
    print(f"Check the columns and the labels above, then run: pytest {suite.parent}")
    return 0


def _task_of(keys: dict[str, Any]) -> Task:
    try:
        scale, classes = scale_of(keys["scale"]) if "scale" in keys else None, tuple(map(str, keys.get("classes", ())))
        return TASKS[keys["task"]].declared(ScaleKeys(scale, classes or None))
    except ValueError as error:
        raise DataError(f"the labels will not do: {error}") from None


def _on_the_labels(keys: dict[str, Any], columns: Columns) -> list[str]:
    """What may be wrong with the task that was proposed."""
    if "classes" not in keys:
        are_ids = isinstance(scale := keys.get("scale"), list) and isinstance(scale[0], int)
        return ["If these numbers stand for classes, which have no order, give --classes."] if are_ids else []
    rare = [f"'{columns.spellings[label]}'" for label, uses in columns.gold.items() if uses == 1]
    slips = [f"Only one item has {some(rare)}. If that is a slip, mend it and take it off 'classes'."] if rare else []
    return [
        "The labels are taken as classes, which have no order. If they have one, give --scale, worst first.",
        *slips,
    ]


class _Draft:
    def __init__(self, arguments: argparse.Namespace, suite: Path, name: str) -> None:
        self._arguments, self._suite, self._name = arguments, suite, name
        self.created: list[Path] = []

    def write(self) -> list[str]:
        """Gives what the user should know."""
        arguments = self._arguments
        self._create(self._suite, "")
        data = arguments.file or self._create(self._suite.with_suffix(".csv"), sample_csv())
        given = {role: name for role in ("id", "gold", "candidate", "verdict") if (name := getattr(arguments, role))}
        columns = Columns.of(data.absolute(), given, arguments.gold_values, arguments.encoding)
        if len(columns.gold) < 2:
            raise DataError(f"{data}: '{columns.roles['gold']}' needs two different labels or more, to measure a judge")
        keys = self._task_keys(columns)
        task = _task_of(keys)
        source = {"path": self._relative(data), **({"encoding": arguments.encoding} if arguments.encoding else {})}
        dataset = source | columns.dataset_keys() | ({} if arguments.file else {"labelled_by": "synthetic"})
        name, judge = self._judge(columns, source, task)
        if arguments.model and not (columns.has_two_candidates or "candidate" in columns.roles):
            raise DataError(f"{data}: which column holds the answers to judge? Give --candidate.")
        proposals = {metric: Proposal(*usual) for metric, usual in task.usual_thresholds(columns.gold).items()}
        if name == "recorded" and task.reordering == FLIP:  # The file has one order only.
            judge["perturbations"], proposals = [], {k: v for k, v in proposals.items() if k != "rr"}
        self._suite.write_text(suite_text(keys, {self._name: dataset}, name, judge, proposals), encoding="utf-8")
        is_measured = name in ("recorded", "overlap")
        with open_suite(self._suite, arguments, may_infer=is_measured, quiet=True) as suite:
            (opened,) = suite.runs
            opened.collector.so_far()  # Loading the items finds what is wrong with the file.
            if is_measured:
                if opened.measure(Subject(INVALID_RATE)).value > (DEFAULT_INVALID_RATE.max or 0):
                    problem = invalid_replies(opened.collector.so_far())[0]
                    raise DataError(f"{data}: too many verdicts cannot be read. {problem}")
                proposals = thresholds.measured(proposals, opened.measurer)
            elif arguments.base_url:
                list(opened.collector.batches(opened.evaluation.deployed_readings))
        self._suite.write_text(suite_text(keys, {self._name: dataset}, name, judge, proposals), encoding="utf-8")
        if not (schema := self._suite.with_name(SCHEMA_FILE)).exists():
            self._create(schema, json.dumps(suite_schema(local_registry()), indent=1) + "\n")
        advice = [] if arguments.classes or arguments.scale or not arguments.file else _on_the_labels(keys, columns)
        if name == "placeholder":
            return [
                *advice,
                f"The run is red until your judge is in {self._suite.stem}_judge.py. "
                "To use a column of verdicts or a model instead, give --verdict or --model.",
            ]
        if missed := [metric for metric, one in proposals.items() if one.missed]:
            return [*advice, f"The judge misses the usual limit on {', '.join(missed)}, so the run will be red."]
        return advice

    def _task_keys(self, columns: Columns) -> dict[str, Any]:
        if given := self._arguments.classes:
            return {"task": "classify", "classes": [*map(as_written, given)]}
        if given := self._arguments.scale:
            return {"task": "score", "scale": [*map(as_written, given)]}
        try:
            return proposed_task(columns.gold, columns.spellings, has_two_candidates=columns.has_two_candidates)
        except ValueError as error:
            raise DataError(f"{short_path(columns.table.path)}: '{columns.roles['gold']}' {error}") from None

    def _judge(self, columns: Columns, source: dict[str, str], task: Task) -> tuple[str, dict[str, Any]]:
        arguments = self._arguments
        if arguments.base_url:
            key = {"api_key_env": arguments.api_key_env} if arguments.api_key_env else {}
            return "served", {
                "kind": "endpoint",
                "base_url": arguments.base_url,
                "model": arguments.model,
                **key,
                "prompt": "default",
            }
        if arguments.model:
            model = f"./{self._relative(Path(arguments.model))}" if Path(arguments.model).is_dir() else arguments.model
            readout = {"readout": "generate"} if task.scale.labels is None else {}
            return "local", {"kind": "transformers", "model": model, "prompt": "default", **readout}
        if "verdict" in columns.roles:
            read = "output" if columns.has_raw_replies else "verdict"
            sources = {"id": columns.roles["id"], read: columns.roles["verdict"]}
            renamed = {role: column for role, column in sources.items() if column != role}
            # `labels` replaces the scale's own, so it must list those that stand for themselves too.
            mapped = {label_key(written) for written in columns.gold_values}
            own = [name for name in task.scale.names if label_key(name) not in mapped]
            labels = {name: as_written(name) for name in own} | dict(columns.gold_values)
            return "recorded", {
                "kind": "replay",
                **source,
                "read": read,
                **({"columns": renamed} if renamed else {}),
                **({"labels": labels} if columns.verdicts_are_written_as_gold_is else {}),
            }
        name, code = ("placeholder", _PLACEHOLDER) if arguments.file else ("overlap", sample_judge())
        file = self._create(self._suite.with_name(f"{self._suite.stem}_judge.py"), code)
        return name, {"kind": "python", "function": f"{file.name}:judge"}

    def _relative(self, path: Path) -> str:
        return Path(os.path.relpath(path, self._suite.parent)).as_posix()

    def _create(self, path: Path, text: str) -> Path:
        if path.exists():
            raise DataError(f"{path} exists, and is left as it is. Give another --out.")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        self.created.append(path)
        return path
