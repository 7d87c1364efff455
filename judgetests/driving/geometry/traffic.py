"""Where every agent is at each step of a plan."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np

from judgetests.driving.geometry.motion import STATES, STEP, box_corners
from judgetests.driving.scenes.format import Agent
from judgetests.stats.statistic import Floats

TIMES: Floats = np.arange(STATES, dtype=float) * STEP


@dataclass(frozen=True)
class Traffic:
    """Arrays are times x agents, with NaN where an agent is not there."""

    centres: Floats
    headings: Floats
    speeds: Floats
    corners: Floats
    radii: Floats

    @cached_property
    def first_speeds(self) -> Floats:
        return np.asarray(self.speeds[np.isnan(self.headings).argmin(axis=0), np.arange(len(self.radii))])

    @classmethod
    def from_agents(cls, agents: Sequence[Agent], times: Floats = TIMES) -> "Traffic":
        """Agents move straight between their states."""
        counts = np.array([len(agent.states) for agent in agents], int)
        states = np.fromiter(chain.from_iterable(chain.from_iterable(a.states for a in agents)), float).reshape(-1, 4)
        last = counts.cumsum() - 1
        first = last - counts + 1
        # With each agent's times shifted clear of the others', one search finds the segment of them all.
        apart = np.arange(len(agents)) * 4 * (np.abs(states[:, 0]).max(initial=0) + times[-1])
        after = np.searchsorted(states[:, 0] + np.repeat(apart, counts), times[:, None] + apart - 1e-6)
        end = np.minimum(np.maximum(after, first + 1), last)
        start = states[np.maximum(end - 1, first)]
        change = states[end] - start
        seconds = np.where(counts > 1, change[..., 0], np.inf)
        share = (times[:, None] - start[..., 0]) / seconds
        until = states[last, 0]
        there = (counts == 1) | ((times[:, None] >= states[first, 0] - STEP / 2) & (times[:, None] <= until + STEP / 2))
        share[~there] = np.nan
        centres = start[..., 1:3] + change[..., 1:3] * share[..., None]
        headings = start[..., 3] + ((change[..., 3] + np.pi) % (2 * np.pi) - np.pi) * share.clip(0, 1)
        lengths, widths = (np.array([getattr(agent, side) for agent in agents]) for side in ("length", "width"))
        speeds = np.hypot(change[..., 1], change[..., 2]) / seconds
        return cls(
            centres, headings, speeds, box_corners(centres, headings, lengths, widths), np.hypot(lengths, widths) / 2
        )
