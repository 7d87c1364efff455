import os
from contextlib import ExitStack, suppress
from pathlib import Path

# pytester unloads whatever a run imported, and compiled modules cannot be loaded twice.
import httpcore2  # noqa: F401  # httpx2 remembers its exception classes.
import pyarrow.parquet  # noqa: F401
import pytest
import python_calamine  # noqa: F401
import scipy.optimize  # noqa: F401
import shapely  # noqa: F401
from hypothesis import settings

import judgetests.cli.arguments
import judgetests.judges.endpoint.replicas
import judgetests.judges.function.calls
import judgetests.plugin.items  # noqa: F401
from benchmarks.stub_server import StubServer
from judgetests.base import ci_services
from tests.project import Project

with suppress(ImportError):  # A machine that runs only the CUDA tests need not have it.
    import av  # noqa: F401

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")

collect_ignore = ["released/62328ec", "released/9dfc0d7"]


@pytest.fixture(autouse=True)
def _keep_out_of_the_real_job(monkeypatch):
    for name in ("GITHUB_STEP_SUMMARY", *ci_services.CI_VARIABLES):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def project(pytester):
    project = Project(pytester.path, pytester)
    yield project
    project.close()


@pytest.fixture
def workbench(tmp_path_factory, monkeypatch):
    """A project without pytester, which would unload the parts of torch that a test imports."""
    project = Project(tmp_path_factory.mktemp("project"))
    monkeypatch.chdir(project.path)
    yield project
    project.close()


@pytest.fixture
def serve():
    """Starts stub servers that last until the test ends."""
    with ExitStack() as stack:
        yield lambda *arguments: stack.enter_context(StubServer(*arguments))


REFERENCE_DATA = (Path(__file__).parents[1] / os.environ.get("JUDGETESTS_DATA", "../shared/data")).resolve()


@pytest.fixture
def reference_data(monkeypatch):
    if not (REFERENCE_DATA / "llmbar").is_dir():
        stop = pytest.fail if os.environ.get("JUDGETESTS_REQUIRE_DATA") else pytest.skip
        stop(f"no reference data in {REFERENCE_DATA}; set JUDGETESTS_DATA")
    monkeypatch.setenv("JUDGETESTS_DATA", str(REFERENCE_DATA))
    return REFERENCE_DATA
