"""The package as pip installs it with no extra. tests/installs/ has the rest of what a new user does."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.project import REPOSITORY

pytestmark = pytest.mark.installs


def run(*command, folder, status=0):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run([*map(str, command)], cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def test_without_extras_the_sample_passes_and_what_needs_one_says_so(tmp_path):
    source, home, programs = tmp_path / "source", tmp_path / "work", tmp_path / "env/bin"
    shutil.copytree(REPOSITORY / "judgetests", source / "judgetests")  # A build leaves files beside its source.
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(REPOSITORY / name, source)
    run(sys.executable, "-m", "venv", "--without-pip", "env", folder=tmp_path)
    pip = sys.executable, "-m", "pip", "--python", programs / "python"
    run(*pip, "install", "--no-compile", "-c", REPOSITORY / "constraints.txt", source, folder=tmp_path)
    assert "No module named 'torch'" in run(programs / "python", "-c", "import torch", folder=tmp_path, status=1)
    home.mkdir()
    run(programs / "judgetests", "init", folder=home)
    run(programs / "pytest", folder=home)
    assert "May merge" in (home / "reports/index.html").read_text(encoding="utf-8")

    local = "suites/sample.csv", "--model", "google/flan-t5-small", "--out", "suites/local.yaml"
    run(programs / "judgetests", "init", *local, folder=home)
    assert 'pip install "judgetests[local]"' in run(programs / "pytest", "suites/local.yaml", folder=home, status=1)
    generate = programs / "judgetests", "scenes", "generate", "--out", "scenes.jsonl"
    assert 'pip install "judgetests[driving]"' in run(*generate, folder=home, status=2)
    shutil.rmtree(tmp_path / "env")
