"""A user's folder, with a suite that passes until a test changes something."""

import json
import textwrap
from pathlib import Path

import yaml

from judgetests.driving import hooks
from judgetests.run.registry import Registry
from judgetests.run.session import Session, Settings
from judgetests.tasks.pairwise import CHOICES, Pairwise
from judgetests.tasks.score import Score

REPOSITORY = Path(__file__).parents[1]

# The judge echoes `guess`, which is right on the first 16 items and a 3 on the other four (gold 2, 3, 4, 5).
ITEMS = [
    {"id": f"i{n:02}", "gold": n % 5 + 1, "guess": n % 5 + 1 if n < 16 else 3, "kind": "xy"[n // 10]} for n in range(20)
]
PAIRS = [
    {"id": f"p{n}", "a": "good" if n % 2 else "bad", "b": "bad" if n % 2 else "good", "gold": "BA"[n % 2]}
    for n in range(10)
]
ECHO = {"kind": "python", "function": "judge.py:judge"}


class Project:
    def __init__(self, path, pytester=None):
        self.pytester, self.path, self._sessions = pytester, path, []
        self.write("tox.ini", "[pytest]")
        self.rows("items.jsonl", ITEMS)
        self.function("return request['guess']")

    def write(self, name, text):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text), encoding="utf-8")
        return path

    def rows(self, name, rows):
        return self.write(name, "".join(json.dumps(row) + "\n" for row in rows))

    def function(self, body):
        """Writes judge.py, whose function logs each call before it runs `body`."""
        head = "import os, time\n\ndef judge(request):\n    with open('calls.log', 'a') as log:\n"
        head += "        log.write(f'{request.item_id} {request.perturbation}\\n')\n"
        self.write("judge.py", head + textwrap.indent(textwrap.dedent(body), "    "))

    def take_calls(self):
        log = self.path / "calls.log"
        calls = log.read_text().splitlines() if log.exists() else []
        log.unlink(missing_ok=True)
        return calls

    def suite(self, name="suite.yaml", *, judge=None, dataset=None, **keys):
        content = {
            "task": "score",
            "datasets": {"d": {"path": "items.jsonl", **(dataset or {})}},
            "judges": {"j": judge if judge and "kind" in judge else ECHO | (judge or {})},
            "thresholds": {"accuracy": {"min": 0.8}},
        }
        return self.write(name, yaml.safe_dump(content | keys, sort_keys=False))

    def pairwise_suite(self, body="return 'A' if request['a'] == 'good' else 'B'", **keys):
        self.rows("items.jsonl", PAIRS)
        self.function(body)
        return self.suite(task="pairwise", **keys)

    def run(self, *arguments):
        return self.pytester.runpytest_inprocess(*map(str, arguments))

    def run_apart(self, *arguments):
        return self.pytester.runpytest_subprocess(*map(str, arguments), timeout=600)

    def results(self, folder="reports"):
        return json.loads((self.path / folder / "results.json").read_text(encoding="utf-8"))

    def row(self, metric, **where):
        wanted = {"metric": metric, "slice": None, "perturbation": None} | where
        (row,) = [row for row in self.results()["results"] if wanted.items() <= row.items()]
        return row

    def evaluation(self, **keys):
        return self.open(self.suite(**keys))

    def collector(self, **keys):
        return self.evaluation(**keys).collector

    def observe(self, *perturbations, **keys):
        return self.collector(**keys).collect(perturbations).seen

    def measurer(self, **keys):
        """With every reading taken."""
        run = self.evaluation(**keys)
        run.collector.collect(run.collector.perturbations)
        return run.measurer

    def open(self, suite, resume=False):
        """A suite's first evaluation, outside pytest and as a run of its own."""
        self.close()
        self._sessions.append(Session(Settings(self.path, self.path / ".judgetests", registry_for, resume=resume)))
        return self._sessions[0].evaluations(suite)[0]

    def close(self):
        while self._sessions:
            self._sessions.pop().close()


def registry_for(suite):
    hooks.pytest_judgetests_register(registry := Registry())
    return registry


def output(result):
    return result.stdout.str() + "\n" + result.stderr.str()


def task_on(scale):
    return Pairwise(scale) if scale == CHOICES else Score(scale)
