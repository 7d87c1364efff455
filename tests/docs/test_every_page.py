"""What holds for every page of the manual."""

import re
import shlex

import pytest
import yaml

from judgetests.cli.main import parser
from judgetests.driving import hooks
from judgetests.run.registry import Registry
from judgetests.suite.load import load_suite
from tests.docs.pages import PAGES, blocks
from tests.project import ECHO, REPOSITORY


def examples(language):
    return [
        pytest.param(text, id=f"{page.stem}-{n}")
        for page in PAGES
        for n, (*_, text) in enumerate(blocks(page, language))
    ]


@pytest.mark.parametrize("text", examples("yaml"))
def test_every_yaml_example_loads(project, text):
    """A fragment is set into a suite that has what it refers to."""
    given, registry = yaml.safe_load(text), Registry()
    project.write("prompt.j2", "{{ candidate }}")
    hooks.pytest_judgetests_register(registry)
    members = [name for judge in given.get("judges", {}).values() for name in judge.get("members", ())]
    judges = {"judges": dict.fromkeys(members, ECHO) | given["judges"]} if members else {}
    assert load_suite(project.suite(dataset={"slices": ["behaviour"]}, **given | judges), registry)


@pytest.mark.parametrize("text", examples("sh"))
def test_every_command_and_flag_exists(text, pytestconfig):
    for line in text.splitlines():
        command = line.partition(" > ")[0]
        words = shlex.split(command, comments=True) if not line.endswith("\\") else []
        if words[:1] == ["judgetests"]:
            parser().parse_args(words[1:])
        for flag in re.findall(r"--judge-[\w-]+", line):
            pytestconfig.getoption(flag)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(REPOSITORY)))
def test_links_lead_somewhere(page):
    for name, _, anchor in (
        link.partition("#") for link in re.findall(r"\]\(([^)]+)\)", page.read_text(encoding="utf-8"))
    ):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
