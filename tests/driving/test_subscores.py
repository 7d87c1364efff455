import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import savgol_filter

from judgetests.driving.geometry import comfort
from judgetests.driving.geometry.assess import assess
from judgetests.driving.geometry.motion import History, Motion
from judgetests.driving.scenes.format import Scene
from judgetests.driving.scenes.generator import generate
from tests.driving.straight_road import (
    CENTRE,
    FRONT,
    FUTURE,
    REAR,
    SIDE,
    agent,
    driven,
    lane,
    poses,
    rectangle,
    scene,
    scored,
    steady,
)

END = 20 + FRONT
"""Where the front is after 4 s at 5 m/s."""


def junction_at(x):
    lanes = [lane("own", -50, x), lane("connector", x, x + 10), lane("side", x, x + 10, 0.5)]
    return {"lanes": lanes, "route": ["own", "connector"]}


@pytest.mark.parametrize(
    ("pose_at", "other", "expected"),
    [
        (steady(5), agent(END + 2 + 0.05), 1),
        (steady(5), agent(END + 2 - 0.05), 0),
        (steady(5), agent(END + 2 - 0.05, kind="object"), 0.5),
        (steady(5), agent(15, SIDE + 1 + 0.05), 1),
        (steady(5), agent(15, SIDE + 1 - 0.05), 0),
        (steady(5), agent(FRONT + 2 + 8.05, vx=3), 1),
        (steady(5), agent(FRONT + 2 + 7.95, vx=3), 0),
        # Hit from behind, and the other then passes through the front.
        (steady(5), agent(-REAR - 2 - 1, vx=10), 1),
        # NAVSIM's own: what is behind and moving is never the ego's fault, and what first stood is always.
        (steady(-3), agent(-8, vx=-0.5), 1),
        (steady(1), agent(0) | {"states": [(0, -8, 0, 0), (1, -8, 0, 0), (4, 10, 0, 0)]}, 0),
        (steady(0.04), agent(20, vx=-5), 1),
        (steady(0.06), agent(20, vx=-5), 0),
        # Sideswiped within its lane, and then while a corner is in the next lane or off the road.
        (steady(5, 2 - SIDE - 0.05), agent(1, 5, vx=5, vy=-1, length=2), 1),
        (steady(5, 2 - SIDE + 0.05), agent(1, 5, vx=5, vy=-1, length=2), 0),
        (steady(5, -2 + SIDE - 0.05), agent(1, 4, vx=5, vy=-1, length=2), 0),
    ],
)
def test_nc(pose_at, other, expected):
    assert scored("NC", pose_at, agents=[other]) == expected


@pytest.mark.parametrize(("margin", "expected"), [(0.05, 1), (-0.05, 0)])
def test_dac(margin, expected):
    assert scored("DAC", steady(5, -2 + SIDE + margin)) == expected
    assert scored("DAC", steady(5), drivable=[rectangle(-9, 10, -2, 2), rectangle(10, END + margin, -2, 2)]) == expected


@pytest.mark.parametrize(
    ("speed", "expected"), [(1.95 / 1.1, 1), (2.05 / 1.1, 0.5), (5.95 / 1.1, 0.5), (6.05 / 1.1, 0)]
)
def test_ddc(speed, expected):
    assert scored("DDC", steady(speed, 4)) == expected
    assert scored("DDC", steady(speed, 4), junctions=[rectangle(-9, 99, -2, 6)]) == 1
    assert scored("DDC", steady(speed, 4), also_on_route=["oncoming"]) == 1


@pytest.mark.parametrize(
    ("line", "light", "expected"),
    [
        (END + 0.05, {"lane": "connector", "red": [(0, 9)]}, 1),
        (END - 0.05, {"lane": "connector", "red": [(0, 9)]}, 0),
        (FRONT + 9.9, {"lane": "connector", "red": [(0, 1.9)]}, 1),
        (FRONT + 9.9, {"lane": "connector", "red": [(0, 2.0)]}, 0),
        (10, {"lane": "side", "red": [(0, 9)]}, 1),
    ],
)
def test_tlc(line, light, expected):
    assert scored("TLC", steady(5), **junction_at(line), lights=[light]) == expected


@pytest.mark.parametrize(
    ("speed", "reference", "keys", "expected"),
    [
        (3, 5, {}, 12 / driven(3, 5)),
        (6, 5, {}, 1),
        (-1, 5, {}, 0),
        (1, 1.34, {}, 1),  # It is driven 4.99 m.
        (1, 1.35, {}, 4 / driven(1, 1.35)),
        (2, 5, {"agents": [agent(22)]}, 1),  # The reference crashes, so its advance is not safe.
    ],
)
def test_ep(speed, reference, keys, expected):
    assert scored("EP", steady(speed), reference=poses(steady(reference)), **keys) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    ("pose_at", "other", "keys", "expected"),
    [
        (steady(5), agent(END + 2 + 0.05), {}, 1),
        (steady(5), agent(END + 2 - 0.05), {}, 0),
        (steady(5), agent(FRONT + 2 + 2 * 4 + 0.05, vx=3), {}, 1),
        (steady(5), agent(FRONT + 2 + 2 * 4 - 0.05, vx=3), {}, 0),
        (steady(0.004), agent(20, vx=-5), {}, 1),
        (steady(0.006), agent(20, vx=-5), {}, 0),
        # From the side, at about 60 degrees, counts only in a junction.
        (steady(0.5), agent(1, 5, vx=0.5, vy=-1, length=1), {}, 1),
        (steady(0.5), agent(1, 5, vx=0.5, vy=-1, length=1), {"junctions": [rectangle(-9, 99, -2, 6)]}, 0),
        (steady(0.5), agent(-10, vx=3), {"junctions": [rectangle(-9, 99, -2, 6)]}, 1),
    ],
)
def test_ttc(pose_at, other, keys, expected):
    assert scored("TTC", pose_at, agents=[other], **keys) == expected


def junction_over(first, last):
    """Holds the centre at these states, of a plan at 10 m/s."""
    return {"junctions": [rectangle(CENTRE + first - 0.5, CENTRE + last + 0.5, -2, 6)]}


@pytest.mark.parametrize(
    ("offset", "keys", "expected"),
    [(0.49, {}, 1), (0.51, {}, 0), (-0.51, {}, 0), (0.51, junction_over(10, 31), 1), (0.51, junction_over(10, 30), 0)],
)
def test_lk(offset, keys, expected):
    assert scored("LK", steady(10, offset), **keys) == expected


def circling(speed, yaw_rate):
    radius = speed / yaw_rate
    return lambda t: (radius * math.sin(yaw_rate * t), radius * (1 - math.cos(yaw_rate * t)), yaw_rate * t)


TIMES = np.arange(41) / 10


def moving(along=0.0, across=0.0, heading=0.0, yaw_rate=0.0):
    signals = (np.broadcast_to(signal, (1, 41)) for signal in (heading, 0.0, along, across, yaw_rate))
    return Motion(np.zeros((1, 41, 2)), *signals)


RAMP = TIMES / savgol_filter(savgol_filter(TIMES, 8, 2), 15, 2, 1, 0.1).max()
"""Its jerk comes out as 1. NAVSIM smooths over an even number of states, which inflates it at the ends."""
NO_HISTORY = History(np.zeros(1), np.zeros((1, 6)))


@pytest.mark.parametrize(
    ("signal", "limit", "motion"),
    [
        ("acceleration along", 2.40, lambda size: moving(along=size)),
        ("acceleration along", -4.05, lambda size: moving(along=size)),
        ("acceleration across", 4.89, lambda size: moving(across=size)),
        ("jerk along", 4.13, lambda size: moving(along=size * RAMP)),
        ("jerk", 8.37, lambda size: moving(across=size * RAMP)),
        ("yaw rate", 0.95, lambda size: moving(heading=size * TIMES)),
        ("yaw acceleration", 1.93, lambda size: moving(heading=size * TIMES**2 / 2)),
    ],
)
def test_each_limit_of_hc(signal, limit, motion):
    for share, named in ((0.99, False), (1.01, True)):
        (found,) = comfort.history_comfort(NO_HISTORY, motion(limit * share))
        assert (f"{signal} reaches" in found.reason) == named


def test_a_short_hard_brake_is_uncomfortable():
    def braking(t):
        seconds = min(max(t - 0.5, 0), 1.5)
        return 15 * t - 3 * seconds**2 - 9 * max(t - 2, 0), 0, 0

    assert (scored("HC", steady(15)), scored("HC", braking)) == (1, 0)


@pytest.mark.parametrize(
    ("limit", "now", "before"),
    [
        (0.7, lambda size: moving(along=size), moving()),
        # The accelerations cross halfway, and differ by 0.55 at most in RMS.
        (0.5, lambda size: moving(along=2 + size * (TIMES - 1.75)), moving(along=2.0)),
        (0.1, lambda size: moving(heading=size * TIMES), moving()),
    ],
)
def test_ec(limit, now, before):
    assert [comfort.extended_comfort(now(limit * share), before)[0].score for share in (0.98, 1.02)] == [1, 0]


def test_a_plan_that_no_car_could_drive_is_scored_as_a_car_would_drive_it():
    (plan,) = assess(scene(lambda t: (10 * min(t, 0), 0, 0), agents=[agent(FRONT + 5 + 2)]))
    assert plan.motion.axle[-1, 0] > 5
    assert plan.subscores["NC"] == 0


@pytest.mark.parametrize("step", [0.1, 0.25, 0.5])
@pytest.mark.parametrize(
    ("pose_at", "expected"),
    [
        (lambda t: (8 * t - t**2, 0, 0), (8, -2, 0)),
        (steady(-2), (-2, 0, 0)),
        (circling(5, 0.2), (5, 0, 1)),
        (lambda t: (-2 * min(t + 0.4, 0) ** 2, 0, 0), (0, 0, 0)),
    ],
)
def test_dynamics_are_estimated_from_the_history(step, pose_at, expected):
    history = poses(pose_at, np.arange(-round(1.5 / step), 1) * step)
    assert History.from_scene(Scene(id="s", step=step, history=history)).states[-1, 3:] == pytest.approx(
        expected, abs=0.01
    )


def test_another_rate_over_the_same_four_seconds_gives_the_same_scores():
    def at(step):
        plan, previous = (poses(steady(5, 0.6), np.arange(1, round(4 / step) + 1) * step - ago) for ago in (0, 0.5))
        history = poses(steady(5, 0.6), np.arange(-round(1.5 / step), 1) * step)
        keys = {"step": step, "history": history, "plans": [{"id": "p", "poses": plan, "previous": previous}]}
        return assess(scene(steady(5), **keys, reference=plan, agents=[agent(END + 1.9)]))[0].subscores

    assert (
        at(0.1)
        == at(0.25)
        == at(0.5)
        == {"NC": 0, "TTC": 0, "LK": 0} | dict.fromkeys(["DAC", "DDC", "TLC", "EP", "HC", "EC"], 1)
    )


def test_the_divisor_is_16_with_a_previous_plan_and_14_without():
    slow = {"reference": poses(steady(10))}
    earned = 9 + 5 * 20 / driven(5, 10)
    assert assess(scene(steady(5), **slow))[0].score == pytest.approx(earned / 14, abs=1e-3)
    assert assess(scene(steady(5), steady(5), **slow))[0].score == pytest.approx((earned + 2) / 16, abs=1e-3)
    assert assess(scene(steady(5), circling(5, 0.3), **slow))[0].score == pytest.approx(earned / 16, abs=1e-3)


def test_the_human_filter_leaves_progress_and_comfort_alone():
    stopping = poses(lambda t: (0, 0, 0))
    plans = [{"id": name, "poses": stopping, "previous": poses(steady(15), FUTURE - 0.5)} for name in ("p", "driven")]
    plan, _ = assess(scene(steady(15), plans=plans, human="driven", reference=poses(steady(15))))
    assert (plan.subscores["HC"], plan.subscores["EC"]) == (0, 0)


def test_an_agent_that_touches_the_ego_from_the_start_is_ignored_and_a_junction_is_drivable():
    assert scored("NC", steady(5), agents=[agent(FRONT + 1.9)]) == 1
    assert scored("DAC", steady(5), drivable=[rectangle(-9, 10, -2, 2)], junctions=[rectangle(10, 40, -2, 2)]) == 1


def test_rounding_a_plan_costs_it_no_progress():
    assert scored("EP", steady(5), reference=poses(steady(5.00001))) == 1


def test_the_human_filter_waives_only_what_the_human_scores_0_on():
    plans = [{"id": name, "poses": poses(steady(3, 4))} for name in ("p", "driven")]
    both = scene(steady(3, 4), plans=plans, human="driven")
    assert [assess(both)[0].subscores[name] for name in ("LK", "DDC")] == [1, 0.5]
    assert assess(both, human_filter=False)[0].subscores["LK"] == 0


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"agents": [agent(FRONT + 14 + 2)]}, "vehicle stopped 14 m ahead in this lane"),
        (
            {"agents": [agent(FRONT + 14.5, 4, vy=-1, kind="pedestrian", length=1)]},
            "pedestrian walking 14 m ahead in this lane",
        ),
        ({"stop_signs": [{"lane": "own", "position": (FRONT + 14, -3)}]}, "stop sign 14 m ahead"),
        (junction_at(FRONT + 14) | {"lights": [{"lane": "connector", "red": [(0, 9)]}]}, "red light 14 m ahead"),
        (junction_at(FRONT + 14) | {"lights": [{"lane": "connector"}]}, None),
        ({"agents": [agent(20, 4)]}, None),
        ({"agents": [agent(20, vx=5)]}, None),
        ({"agents": [agent(60)]}, None),
        ({"agents": [agent(10) | {"states": [(0, 10, 0, 0), (0.5, 10, 0, 0), (4, 30, 0, 0)]}]}, None),
        (junction_at(FRONT + 14) | {"lights": [{"lane": "connector", "red": [(-5, 0)]}]}, None),
        (junction_at(20) | {"lights": [{"lane": "side", "red": [(0, 9)]}], "also_on_route": ["side"]}, None),
        ({"stop_signs": [{"lane": "own", "position": (FRONT - 0.5, -3)}]}, "stop sign 0 m ahead"),
        ({"agents": [agent(-10)]}, None),
        ({"stop_signs": [{"lane": "oncoming", "position": (20, 7)}]}, None),
    ],
)
def test_progress_is_forgiven_only_with_something_to_stop_for(keys, reason):
    (plan,) = assess(scene(steady(1), reference=poses(steady(2)), **keys))
    assert plan.long_tail
    assert plan.score == pytest.approx((9 + 5 * 4 / driven(1, 2)) / 14, abs=1e-3)
    assert plan.ideal.score == (1 if reason else plan.score)
    assert plan.ideal.reason.endswith(reason or "nothing to stop for")


def test_a_car_that_stops_behind_the_ego_is_no_reason_to_go_slowly():
    follower = agent(0) | {"states": [(0, -8, 0, 0), (3.5, 10, 0, 0), (4, 10, 0, 0)]}
    (plan,) = assess(scene(steady(5), reference=poses(steady(10)), agents=[follower]))
    assert (plan.long_tail, plan.reason_to_stop) == (True, None)


def test_progress_goes_on_past_the_routes_end_but_not_along_an_end_that_points_back():
    keys = {"reference": poses(steady(5))}
    assert scored(
        "EP", steady(3), lanes=[lane("own", -9, 9)], junctions=[rectangle(-9, 99, -2, 6)], **keys
    ) == pytest.approx(12 / driven(3, 5), abs=1e-3)
    looping = {"id": "own", "centreline": [(-10, 0), (30, 0), (30, 20), (12 + CENTRE, 20), (12 + CENTRE, 10)]}
    assert scored("EP", steady(3, 0.3), lanes=[looping], **keys) == pytest.approx(12 / driven(3, 5), abs=1e-3)


def test_an_unsafe_plan_is_not_long_tail():
    (plan,) = assess(scene(steady(1), reference=poses(steady(2)), agents=[agent(FRONT + 13, vx=-2)]))
    assert plan.subscores["TTC"] == 0
    assert not plan.long_tail


SCENES = list(generate(27, seed=7))


def moved(original, x, y, turn):
    def point(p):
        return (x + p[0] * math.cos(turn) - p[1] * math.sin(turn), y + p[0] * math.sin(turn) + p[1] * math.cos(turn))

    def pose(p):
        return (*point(p), math.remainder(p[2] + turn, math.tau))

    fields = original.model_dump()
    for name in ("drivable", "junctions", "crossings"):
        fields[name] = [[*map(point, ring)] for ring in fields[name]]
    for name in ("history", "reference"):
        fields[name] = [*map(pose, fields[name])]
    for one in fields["lanes"]:
        one["centreline"] = [*map(point, one["centreline"])]
    for one in fields["stop_signs"]:
        one["position"] = point(one["position"])
    for one in fields["agents"]:
        one["states"] = [(t, *pose(rest)) for t, *rest in one["states"]]
    for one in fields["plans"]:
        one["poses"], one["previous"] = [*map(pose, one["poses"])], [*map(pose, one["previous"])]
    return Scene.model_validate(fields)


@given(
    st.sampled_from(SCENES),
    st.randoms(use_true_random=True),
    st.floats(0, 3),
    *[st.floats(-1e5, 1e5)] * 2,
    st.floats(-7, 7),
)
def test_scores_stay_within_0_and_1_wherever_the_scene_lies(original, random, noise, x, y, turn):
    def shaken(path):
        return [
            (a + random.gauss(0, noise), b + random.gauss(0, noise), c + random.gauss(0, noise / 9)) for a, b, c in path
        ]

    plans = [p.model_copy(update={"poses": shaken(p.poses), "previous": shaken(p.poses)}) for p in original.plans]
    here = original.model_copy(update={"plans": plans})
    for before, after in zip(assess(here), assess(moved(here, x, y, turn)), strict=True):
        assert all(0 <= score <= 1 for score in [*before.subscores.values(), before.score, before.ideal.score])
        assert after.subscores == pytest.approx(before.subscores, abs=1e-6)
        assert after.ideal.score == pytest.approx(before.ideal.score, abs=1e-6)
