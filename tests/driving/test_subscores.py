import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from judgetests.driving.geometry import comfort
from judgetests.driving.geometry.assess import assess
from judgetests.driving.geometry.motion import Motion
from judgetests.driving.scenes.format import Scene
from judgetests.driving.scenes.generator import generate
from tests.driving.straight_road import (
    CENTRE,
    FRONT,
    FUTURE,
    HISTORY,
    REAR,
    SIDE,
    agent,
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
        (steady(-3), agent(-8, vx=-0.5), 0),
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


@pytest.mark.parametrize(("speed", "expected"), [(1.95, 1), (2.05, 0.5), (5.95, 0.5), (6.05, 0)])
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
        (3, 5, {}, 0.6),
        (6, 5, {}, 1),
        (-1, 5, {}, 0),
        (0.5, 1.24, {}, 1),
        (0.5, 1.26, {}, 0.5 / 1.26),
        (2, 5, {"agents": [agent(22)]}, 1),  # The reference crashes, so its advance is not safe.
    ],
)
def test_ep(speed, reference, keys, expected):
    assert scored("EP", steady(speed), reference=poses(steady(reference)), **keys) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("pose_at", "other", "keys", "expected"),
    [
        (steady(5), agent(END + 0.9 * 5 + 2 + 0.05), {}, 1),
        (steady(5), agent(END + 0.9 * 5 + 2 - 0.05), {}, 0),
        (steady(5), agent(FRONT + 2 + 2 * 4.9 + 0.05, vx=3), {}, 1),
        (steady(5), agent(FRONT + 2 + 2 * 4.9 - 0.05, vx=3), {}, 0),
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


def accelerating(rate, jerk=0):
    return lambda t: (25 * t + rate * t**2 / 2 + jerk * t**3 / 6, 0, 0)


def circling(speed, yaw_rate):
    radius = speed / yaw_rate
    return lambda t: (radius * math.sin(yaw_rate * t), radius * (1 - math.cos(yaw_rate * t)), yaw_rate * t)


@pytest.mark.parametrize(
    ("within", "past", "named"),
    [
        (accelerating(2.38), accelerating(2.42), "acceleration along reaches 2.42"),
        (accelerating(-4.03), accelerating(-4.07), "acceleration along reaches -4.07"),
        (circling(12, 4.8 / 12), circling(12, 5 / 12), "acceleration across"),
        (circling(3, 0.94), circling(3, 0.96), "yaw rate reaches 0.96"),
    ],
)
def test_hc(within, past, named):
    assert scored("HC", within) == 1
    found = assess(scene(past))[0].findings["HC"]
    assert (found.score, named in found.reason) == (0, True)


@pytest.mark.parametrize(
    ("signal", "limit", "pose_at"),
    [
        ("jerk along", 4.13, lambda size: accelerating(20, size)),
        ("jerk", 8.37, lambda size: accelerating(20, size)),
        ("yaw acceleration", 1.93, lambda size: lambda t: (t, 0, size * (t - 1.25) ** 2 / 2)),
    ],
)
def test_the_limits_that_cannot_be_passed_alone(signal, limit, pose_at):
    for size, named in ((limit - 0.05, False), (limit + 0.05, True)):
        motion = Motion.of(poses(pose_at(size), HISTORY), poses(pose_at(size)))
        assert comfort.signals(motion, 56)[signal].max() == pytest.approx(size, abs=0.04)
        assert (f"{signal} reaches" in comfort.history_comfort(motion).reason) == named


@pytest.mark.parametrize(
    ("now", "before", "expected"),
    [
        (accelerating(0.68), accelerating(0), 1),
        (accelerating(0.72), accelerating(0), 0),
        # The accelerations cross halfway, and differ by 0.55 at most in RMS.
        (accelerating(2 - 0.48 * 1.75, 0.48), accelerating(2), 1),
        (accelerating(2 - 0.52 * 1.75, 0.52), accelerating(2), 0),
        (circling(2, 0.09), steady(2), 1),
        (circling(2, 0.11), steady(2), 0),
    ],
)
def test_ec(now, before, expected):
    motions = (
        Motion.of(poses(f, HISTORY + shift), poses(f, FUTURE + shift)) for f, shift in ((now, 0), (before, -0.5))
    )
    assert comfort.extended_comfort(*motions).score == expected


def test_the_divisor_is_16_with_a_previous_plan_and_14_without():
    slow = {"reference": poses(steady(10))}
    assert assess(scene(steady(5), **slow))[0].score == pytest.approx(11.5 / 14)
    assert assess(scene(steady(5), steady(5), **slow))[0].score == pytest.approx(13.5 / 16)
    assert assess(scene(steady(5), circling(5, 0.3), **slow))[0].score == pytest.approx(11.5 / 16)


def test_a_car_that_has_stopped_stands_still():
    motion = Motion.of(poses(steady(4), HISTORY), poses(lambda t: (4 * min(t, 1) - 2 * min(t, 1) ** 2, 0, 0)))
    assert motion.speed[10:].max() == pytest.approx(0, abs=1e-9)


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
    assert plan.score == pytest.approx(11.5 / 14)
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
    ) == pytest.approx(0.6)
    looping = {"id": "own", "centreline": [(-10, 0), (30, 0), (30, 20), (12 + CENTRE, 20), (12 + CENTRE, 10)]}
    assert scored("EP", steady(3, 0.3), lanes=[looping], **keys) == pytest.approx(0.6)


def test_an_unsafe_plan_is_not_long_tail():
    (plan,) = assess(scene(steady(1), reference=poses(steady(2)), agents=[agent(FRONT + 15, vx=-2)]))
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
