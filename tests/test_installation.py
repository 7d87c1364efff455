"""The package as a user gets it: in a new environment, outside the checkout, and without torch."""

import os
import shutil
import subprocess
import sys

import pytest

from benchmarks.stub_server import completion
from tests.project import REPOSITORY

pytestmark = pytest.mark.installs


def run(*command, folder, status=0):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run([*map(str, command)], cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A repository of its own with the working tree's package, so that uncommitted changes are tested too."""
    folder = tmp_path_factory.mktemp("source")
    shutil.copytree(REPOSITORY / "judgetests", folder / "judgetests")
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(REPOSITORY / name, folder)
    for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Copy"]):
        run("git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", *command, folder=folder)
    return folder


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_init_then_pytest_passes_and_writes_a_report(source, tmp_path, serve, way):
    requirement, home, programs = f"git+{source.as_uri()}", tmp_path / "work", tmp_path / "env/bin"
    if way == "wheel":
        run(sys.executable, "-m", "pip", "wheel", "--no-deps", source, folder=tmp_path)
        (requirement,) = tmp_path.glob("*.whl")
    run(sys.executable, "-m", "venv", "--without-pip", "env", folder=tmp_path)
    pip = sys.executable, "-m", "pip", "--python", programs / "python"
    run(*pip, "install", "--no-compile", "-c", REPOSITORY / "constraints.txt", requirement, folder=tmp_path)
    assert "No module named 'torch'" in run(programs / "python", "-c", "import torch", folder=tmp_path, status=1)
    home.mkdir()
    run(programs / "judgetests", "init", folder=home)

    rows = [line.split(",") for line in (home / "suites/sample.csv").read_text().splitlines()]
    gold = {f"Reference: {row[2]}\nAnswer: {row[3]}\nScore:": row[4] for row in rows}
    server = serve(
        lambda body: completion(next(v for k, v in gold.items() if body["messages"][0]["content"].endswith(k)))
    )
    again = programs / "judgetests", "init", "suites/sample.csv", "--model"
    run(*again, "m", "--base-url", server.url, "--out", "suites/served.yaml", folder=home)
    run(programs / "pytest", "suites/served.yaml", "--judge-update-baseline", folder=home)
    assert "7 passed" in run(programs / "pytest", folder=home)
    assert "May merge" in (home / "reports/index.html").read_text(encoding="utf-8")

    run(*again, "google/flan-t5-small", "--out", "suites/local.yaml", folder=home)
    assert 'pip install "judgetests[local]"' in run(programs / "pytest", "suites/local.yaml", folder=home, status=1)
    generate = programs / "judgetests", "scenes", "generate", "--out", "scenes.jsonl"
    assert 'pip install "judgetests[driving]"' in run(*generate, folder=home, status=2)
    shutil.rmtree(tmp_path / "env")
