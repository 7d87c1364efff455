"""A team's git repository, with a synthetic dataset and a judge that misses the items it is told to."""

import copy
import csv
import shlex
import shutil
import subprocess

import pytest
import yaml

UPDATE = "--judge-update-baseline"
SUITE, DATA, BASELINE = "suites/main.yaml", "data/items.csv", "suites/baselines/main/j-d.jsonl"
USUAL_MISSES = range(180, 200)
JUDGE = {"kind": "python", "function": "../judge.py:judge"}
KEYS = {
    "task": "score",
    "datasets": {"d": {"path": f"../{DATA}", "slices": "kind", "must_pass": "critical", "notes": ["ann", "bo", "cy"]}},
    "judges": {"j": JUDGE},
    "thresholds": {"accuracy": {"min": 0.8}, "kappa": {"min": 0.6}},
    "regression": {},
}


def gold_of(n):
    return n % 5 + 1


def wrong_on(n):
    return (n + 2) % 5 + 1


def row(n):
    labels = dict.fromkeys(["gold", "ann", "bo", "cy"], gold_of(n))
    return {"id": f"i{n:03}", "answer": f"Answer {n}", "kind": "xy"[n % 2], "critical": 100 <= n < 104} | labels


class Team:
    """`rows` and `keys` are written to their files before each run."""

    def __init__(self, project):
        self.project, self.path = project, project.path
        self.rows, self.keys, self.suite = [*map(row, range(200))], copy.deepcopy(KEYS), SUITE
        self.variables, self.column = {"GITHUB_BASE_REF": "main"}, "answer"
        project.write(".gitignore", "reports\ncalls.log\n__pycache__\n.judgetests\nruns.txt\n")
        (project.path / "items.jsonl").unlink(missing_ok=True)
        self.miss()
        self.git("init", "-b", "main")

    @property
    def dataset(self):
        return self.keys["datasets"]["d"]

    def miss(self, *others, usual=USUAL_MISSES):
        missed = sorted({*usual, *(n for group in others for n in group)})
        self.project.function(f"n = int(request['{self.column}'].split()[1])\nreturn (n + 2 * (n in {missed})) % 5 + 1")

    def edit(self, numbers, **cells):
        """A cell may be a function of the item's number."""
        for item in self.rows:
            n = self.number_of(item)
            if n in numbers:
                item.update({name: cell(n) if callable(cell) else cell for name, cell in cells.items()})

    def delete(self, numbers):
        self.rows = [item for item in self.rows if self.number_of(item) not in numbers]

    def add(self, numbers):
        self.rows += [{name: row(n).get(name, "") for name in self.rows[0]} for n in numbers]

    def rename_column(self, old, new):
        self.rows = [{new if name == old else name: cell for name, cell in item.items()} for item in self.rows]

    def number_of(self, item):
        return int(next(cell for cell in item.values() if str(cell).startswith("Answer")).split()[1])

    def save(self):
        if self.rows:
            (self.path / DATA).parent.mkdir(exist_ok=True)
            with (self.path / DATA).open("w", newline="") as file:
                writer = csv.DictWriter(file, list(self.rows[0]), lineterminator="\n")
                writer.writeheader()
                writer.writerows(self.rows)
        if self.suite:
            self.write_suite(self.suite, self.keys)

    def write_suite(self, name, keys):
        self.project.write(name, yaml.safe_dump(keys, sort_keys=False))

    def remove(self, name):
        path = self.path / name
        shutil.rmtree(path) if path.is_dir() else path.unlink()

    def git(self, *arguments):
        settings = ["user.name=test", "user.email=test@example.test", "commit.gpgsign=false"]
        flags = [word for setting in [*settings, "protocol.file.allow=always"] for word in ("-c", setting)]
        done = subprocess.run(["git", *flags, *arguments], check=True, capture_output=True, text=True, cwd=self.path)
        return done.stdout.strip()

    def run(self, *arguments):
        self.save()
        return self.project.run("suites", *arguments)

    def accept(self, reason):
        result = self.run(UPDATE, "--judge-accept-regression", reason)
        assert result.ret == 0, result.stdout.str()
        self.commit()

    def commit(self):
        self.save()
        self.git("add", "-A")
        self.git("commit", "--allow-empty", "-m", "A change")

    def merge(self):
        """Makes what is here the main branch, from which the next pull request starts."""
        self.commit()
        self.git("update-ref", "refs/remotes/origin/main", "HEAD")

    def start(self):
        assert self.run(UPDATE).ret == 0, self.red_checks()
        self.merge()
        self.project.take_calls()

    def in_ci(self):
        """On another machine, which shares no store with the author's."""
        self.commit()
        with pytest.MonkeyPatch.context() as patch:
            for name, value in self.variables.items():
                patch.setenv(name, value)
            result = self.project.run("suites")
        shutil.rmtree(self.path / ".judgetests", ignore_errors=True)
        return result

    def red_checks(self):
        return [check for check in self.project.results()["checks"] if check["status"] in ("failed", "error")]

    def follow(self, message):
        """Runs the command that a message ends with."""
        assert message.count("pytest ") == 1
        return self.project.run(*shlex.split(message.splitlines()[-1].partition(": pytest ")[2]))

    def listed(self):
        """What the reviewer is told, each with its reason."""
        checks = self.project.results()["checks"]
        return [(entry["what"], entry["reason"]) for check in checks for entry in check["accepted"]]
