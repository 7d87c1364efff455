"""That run.sh made the environment that it means to test. pytest collects this file only when it is named."""

import os
import sys
import tomllib
from importlib import metadata, util
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.version import Version

import judgetests
from tests.project import REPOSITORY

PROJECT = tomllib.loads((REPOSITORY / "pyproject.toml").read_text(encoding="utf-8"))["project"]


def test_the_package_is_installed_and_pandas_is_not():
    assert Path(judgetests.__file__).is_relative_to(sys.prefix)
    assert util.find_spec("pandas") is None


@pytest.mark.skipif(os.environ["JUDGETESTS_INSTALL"] != "lowest", reason="this is the newest install")
def test_every_lower_bound_is_what_was_installed():
    extras = [text for name in ("local", "video", "driving") for text in PROJECT["optional-dependencies"][name]]
    declared, installed = {}, {}
    for requirement in map(Requirement, PROJECT["dependencies"] + extras):
        (declared[requirement.name],) = [Version(one.version) for one in requirement.specifier if one.operator == ">="]
        installed[requirement.name] = Version(Version(metadata.version(requirement.name)).base_version)
    assert installed == declared
    assert PROJECT["requires-python"] == f">={sys.version_info.major}.{sys.version_info.minor}"
