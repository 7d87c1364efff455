"""The hook that a conftest.py or another pytest plugin implements."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from judgetests.run.registry import Registry


def pytest_judgetests_register(registry: "Registry") -> None:
    """Add kinds of judge, metrics and perturbations. Called before each suite is loaded."""
