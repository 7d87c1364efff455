"""The entry point that every pytest run loads. It imports nothing until a suite is found."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from judgetests import Registry


def pytest_judgetests_register(registry: "Registry") -> None:
    from judgetests.driving import judges, prompts

    for kind, judge in judges.KINDS.items():
        registry.add_judge(kind, judge)
    for name, templates in prompts.NAMED.items():
        registry.add_prompt(name, templates)
