import json
from types import SimpleNamespace

import pytest

from judgetests.cli.main import main
from judgetests.judges.local import installation
from judgetests.judges.local import judge as local
from judgetests.judges.resources import Resources
from tests.project import ITEMS

THRESHOLDS = {metric: {"min": 0.5} for metric in ("accuracy", "kappa", "pearson", "fail_f1", "alpha")}
MODEL_JUDGE = """
import os, time
from judgetests import Judge

class Loading(Judge):
    model: str

    @property
    def model_key(self):
        return self.model

    def answer(self, requests, loaded):
        loaded.get(self.model, lambda: print(self.model, os.getpid(), file=open("loads.log", "a"), flush=True))
        for index, request in enumerate(requests):
            print(self.model, request.prompt, request.seed, file=open("calls.log", "a"), flush=True)
            yield index, request["guess"]

def pytest_judgetests_register(registry):
    registry.add_judge("loading", Loading)
"""


def without_times(results):
    return results | {"finished": None, "cells": [cell | {"seconds": 0, "per_item": None} for cell in results["cells"]]}


@pytest.fixture
def two_suites(project):
    project.write("conftest.py", MODEL_JUDGE)
    for suite in ("one", "two"):
        judges = {name: {"kind": "loading", "model": name, "prompt": suite + "{{ kind }}"} for name in "abc"}
        judges["a"] |= {"perturbations": ["temperature"], "thresholds": {"shift": {"max": 1}}}
        judges["panel"] = {"kind": "ensemble", "members": ["a", "b"]}
        project.suite(f"{suite}.yaml", judges=judges, thresholds=THRESHOLDS)
    return project


def test_plain_n_2_loads_each_model_once_and_writes_the_serial_report(two_suites):
    two_suites.run_apart("-n", "2", "--judge-report=parallel").assert_outcomes(passed=50)
    loads = [line.split() for line in (two_suites.path / "loads.log").read_text().splitlines()]
    assert len({tuple(load) for load in loads}) == 3
    assert len({process for _, process in loads}) == 2
    calls = two_suites.take_calls()
    assert len(calls) == len(set(calls)) == 2 * 20 * (5 + 1 + 1)
    two_suites.run()
    assert without_times(two_suites.results("parallel")) == without_times(two_suites.results())
    assert not list(two_suites.path.glob(".judgetests/locks/groups*"))


ON_ONE_DEVICE = """
import weakref

class Weights: ...

def note(event):
    print(event, file=open("memory.log", "a"), flush=True)

def load():
    note("loaded")
    weakref.finalize(weights := Weights(), note, "freed")
    return weights

def answer(self, requests, loaded):
    loaded.get(self.model, load)
    time.sleep(0.2)
    return [(index, request["guess"]) for index, request in enumerate(requests)]

Loading.answer, Loading.device_for = answer, lambda self, loaded: "cuda:0"
"""


@pytest.mark.parametrize("distribution", ["load", "loadfile", "each"])
def test_workers_never_have_two_models_on_one_device(two_suites, distribution):
    two_suites.write("conftest.py", MODEL_JUDGE + ON_ONE_DEVICE)
    outcomes = two_suites.run_apart("-n", "2", "--dist", distribution).parseoutcomes()
    assert outcomes["passed"] >= 50
    events = (two_suites.path / "memory.log").read_text().split()
    assert len(events) >= 6
    assert events == ["loaded", "freed"] * (len(events) // 2)


@pytest.mark.parametrize(
    ("keys", "devices"),
    [
        ({}, ["cuda", "cuda:0", "cuda:1", "cuda:0"]),
        ({"device": "cuda:1"}, ["cuda:1"] * 4),
        ({"device": "cpu"}, ["cpu"] * 4),
        ({"device_map": "auto"}, ["cuda"] * 4),
    ],
)
def test_workers_spread_over_the_gpus(monkeypatch, keys, devices):
    monkeypatch.setattr(local, "cuda_device_names", lambda: ["H100"] * 2)
    judge = local.TransformersJudge(kind="transformers", model="some/model", **keys)
    assert [judge.device_for(Resources(worker)) for worker in (None, 0, 1, 2)] == devices


def test_another_gpu_is_another_environment(monkeypatch):
    def environment_with(*names):
        def get_name(buffer, length, device):
            buffer.value = names[device.value].encode()

        driver = SimpleNamespace(
            cuDeviceGetCount=lambda count: setattr(count._obj, "value", len(names)),
            cuDeviceGet=lambda device, ordinal: setattr(device._obj, "value", ordinal),
            cuDeviceGetName=get_name,
        )
        monkeypatch.setattr(installation, "_cuda_driver", lambda: driver)
        return local.TransformersJudge(kind="transformers", model="some/model").key_maker().environment()

    assert environment_with("H100", "H100") == environment_with("H100") != environment_with("A100")


@pytest.mark.parametrize("shards", [(["one.yaml"], ["two.yaml"]), (["-k", "kappa"], ["-k", "not kappa"])])
def test_shards_merge_into_the_whole_report(two_suites, shards):
    for number, arguments in enumerate(shards):
        two_suites.run(*arguments, f"--judge-report=shard{number}")
    two_suites.run()
    assert main(["merge", "shard0", "shard1", "--out", "merged"]) == 0
    merged, whole = two_suites.results("merged"), two_suites.results()
    assert (merged["verdict"], merged["checks"]) == ("passed", whole["checks"])
    assert sorted(map(json.dumps, merged["results"])) == sorted(map(json.dumps, whole["results"]))
    assert main(["merge", "shard0", "--out", "merged"]) == 1
    assert two_suites.results("merged")["verdict"] is None


def test_a_failure_in_any_shard_stands(project):
    project.function("return 1 if os.path.exists('worse') else request['guess']")
    project.suite()
    project.run("--judge-report=good")
    project.write("worse", "")
    project.run("--judge-report=bad")
    for order in (["good", "bad"], ["bad", "good"]):
        assert main(["merge", *order]) == 1
        assert project.results()["verdict"] == "failed"
        assert project.row("accuracy")["value"] == 0.2


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (lambda project: project.suite(thresholds={"accuracy": {"min": 0.1}}), "the content of suite.yaml"),
        (lambda project: project.function("return 3"), "judge 'j'"),
        (lambda project: project.rows("items.jsonl", ITEMS[1:]), "dataset 'd'"),
    ],
)
def test_shards_of_different_commits_are_refused(project, capsys, change, named):
    project.suite()
    project.run("-k", "accuracy", "--judge-report=old")
    change(project)
    project.run("-k", "invalid", "--judge-report=new")
    assert main(["merge", "old", "new"]) == 2
    assert f"they differ in {named}" in capsys.readouterr().err


def test_a_suite_in_a_subfolder_is_missed_by_no_merge(project):
    for name, up in (("suites/top.yaml", ".."), ("suites/deep/other.yaml", "../..")):
        project.suite(name, dataset={"path": f"{up}/items.jsonl"}, judge={"function": f"{up}/judge.py:judge"})
    project.run("suites/top.yaml", "--judge-report=shard").assert_outcomes(passed=2)
    assert main(["merge", "shard"]) == 1
    assert project.results()["not_run"] == ["suites/deep/other.yaml"]
