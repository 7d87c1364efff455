"""The entry point that every pytest run loads. Anything heavy is imported only once a suite is found."""

from collections.abc import Callable, Generator
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from judgetests.base.garbage import fewer_garbage_collections
from judgetests.plugin import old_report
from judgetests.plugin.garbage import FinalCollections
from judgetests.plugin.missing_suites import MissingSuites
from judgetests.plugin.processes import Processes
from judgetests.plugin.recorder import Recorder
from judgetests.results import unfinished
from judgetests.suite.detect import is_suite

if TYPE_CHECKING:
    from judgetests.plugin.fixture import JudgeUnderTest
    from judgetests.run.registry import Registry

_MISSING_SUITES = pytest.StashKey[MissingSuites]()


class Hooks:
    """What a conftest.py or another pytest plugin can implement."""

    def pytest_judgetests_register(self, registry: "Registry") -> None:
        """Add kinds of judge, metrics and perturbations. Called before each suite is loaded."""


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    pluginmanager.add_hookspecs(Hooks)


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("judgetests", "tests of LLM and VLM judges")
    purposes = {"report": "where index.html, summary.md and results.json go", "store": "where verdicts are stored"}
    for name, purpose in purposes.items():
        default = unfinished.FOLDERS[name]
        group.addoption(f"--judge-{name}", metavar="DIR", help=f"{purpose} (default: {default})")
        parser.addini(f"judge_{name}", f"{purpose}, relative to the rootdir", default=default)
    group.addoption(
        "--judge-update-baseline", action="store_true", help="record the selected regression tests' baselines"
    )
    group.addoption(
        "--judge-accept-regression", metavar="REASON", help="let an update record worse results or a weaker gate"
    )
    group.addoption(
        "--judge-accept-all",
        action="store_true",
        help="the reason is meant for a worse judge too, though the checks or the data changed as well",
    )
    group.addoption(
        "--judge-base",
        metavar="REF",
        help="the commit whose suites and baselines count too (default: the pull request's merge base, or HEAD)",
    )
    group.addoption(
        "--judge-limit", type=int, metavar="N", help="take a quick look at N items of each dataset, as a partial run"
    )
    group.addoption("--judge-resume", action="store_true", help="finish an unfinished run from its stored replies")
    group.addoption(
        "--judge-rationales", action="store_true", help="have judges read through probabilities say why they were wrong"
    )
    group.addoption("--judge-plan", action="store_true", help="show the requests to make and their cost, and make none")


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    old_report.withdraw_if_suites_are_asked_for(early_config)


@pytest.hookimpl(wrapper=True)
def pytest_cmdline_main(config: pytest.Config) -> Generator[None, object, object]:
    if config.getoption("judge_plan") and hasattr(config.option, "numprocesses"):
        config.option.numprocesses = 0
    final_collections = FinalCollections()
    config.pluginmanager.register(final_collections)
    try:
        return (yield)
    finally:
        final_collections.thaw()


def pytest_configure(config: pytest.Config) -> None:
    old_report.withdraw_if_a_path_is_mistyped(config)
    reason = config.getoption("judge_accept_regression")
    if reason is not None and not (reason.strip() and config.getoption("judge_update_baseline")):
        raise pytest.UsageError("--judge-accept-regression needs a reason, and --judge-update-baseline")
    limit = config.getoption("judge_limit")
    if limit is not None and limit < 1:
        raise pytest.UsageError(f"--judge-limit needs 1 item or more, not {limit}")
    if limit and config.getoption("judge_update_baseline"):
        raise pytest.UsageError("a baseline needs every item, so --judge-update-baseline takes no --judge-limit")
    config.addinivalue_line("markers", "judge(kind, name, dataset, criterion): a test made from a judgetests suite")
    config.addinivalue_line("markers", "judge_needs_key: its judge needs an API key from the environment")
    config.pluginmanager.register(Processes.from_config(config))
    config.pluginmanager.register(Recorder(config))
    config.pluginmanager.register(config.stash.setdefault(_MISSING_SUITES, MissingSuites()))


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if not is_suite(file_path):
        return None
    with fewer_garbage_collections():  # Loading NumPy, pydantic and the rest leaves no garbage either.
        from judgetests.plugin.items import SuiteFile

    parent.config.stash[_MISSING_SUITES].found(file_path)
    return SuiteFile.from_parent(parent, path=file_path)


@pytest.hookimpl(tryfirst=True)
def pytest_runtestloop(session: pytest.Session) -> bool | None:
    if not session.config.getoption("judge_plan"):
        return None
    from judgetests.plugin.dry_run import print_plan

    print_plan(session)
    return True


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if clean := getattr(item, "clean_judgetests_output", None):
        clean(report)
    settles_the_outcome = report.when == "call" or (report.when == "setup" and not report.passed)
    if settles_the_outcome and hasattr(item, "send_to_judgetests_report"):
        item.send_to_judgetests_report(report)
    return report


@pytest.fixture
def load_judge(request: pytest.FixtureRequest) -> Callable[..., "JudgeUnderTest"]:
    """`load_judge(suite, judge=None, dataset=None, criterion=None)`, where the path is relative to the test file."""
    from judgetests.plugin.fixture import JudgeUnderTest

    def load(
        suite: str | Path, judge: str | None = None, dataset: str | None = None, criterion: str | None = None
    ) -> JudgeUnderTest:
        return JudgeUnderTest.load(request.node, request.path.parent / suite, judge, dataset, criterion)

    return load
