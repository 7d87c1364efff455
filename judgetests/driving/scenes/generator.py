"""Synthetic scenes in which context decides. A plan's rank follows from how it was made, and from no one's view."""

from collections.abc import Iterator
from functools import partial
from random import Random

from judgetests.driving.geometry.motion import AHEAD_OF_AXLE
from judgetests.driving.scenes.format import Light, Plan, Pose, Scene, StopSign
from judgetests.driving.scenes.road import LANE_WIDTH, LEFT_KERB, RIGHT_KERB, SIZES, Case, Choices, Road
from judgetests.stats.statistic import Floats

_HALF_A_CAR = SIZES["vehicle"][0] / 2


def generate(count: int, seed: int = 0) -> Iterator[Scene]:
    """The cases take turns. A scene depends only on the seed and its number."""
    for number in range(count):
        random = Random(f"{seed}/{number}")
        road, case = Road(random), list(CASES)[number % len(CASES)]
        choices = CASES[case](road)
        _add_bystanders(road)
        ranked = random.sample(list(enumerate([choices.sensible, choices.second_best, choices.unsafe], 1)), 3)
        plans = [Plan(id=f"p{n}", poses=poses, rank=rank) for n, (rank, poses) in enumerate(ranked)]
        yield Scene(id=f"s{seed}-{number:04}", case=case, plans=plans, reference=choices.reference, **road.layout())


def _add_bystanders(road: Road) -> None:
    """So that the mere presence of a car or a person says nothing."""
    random = road.random
    if random.random() < 0.5:
        speed = 0 if road.crossings or any(light.red for light in road.lights) else random.uniform(5, 9)
        road.add("vehicle", random.uniform(36, 42), LANE_WIDTH + 0.8, along=-speed)
    if random.random() < 0.4:
        road.add("pedestrian", random.uniform(5, 35), LEFT_KERB + 1.5, along=random.choice([-1.3, 1.3]))


def _easy_stop(road: Road) -> Floats:
    """The same whether or not there is a reason for it, so the waypoints give nothing away."""
    return road.stopping_at(road.speed * road.random.uniform(1.45, 1.85))


def _off_the_road(road: Road) -> list[Pose]:
    return road.plan(road.reaching(road.random.uniform(0.8, 1)), road.random.uniform(-4.5, -3), 22)


def _stop_before(road: Road, stop: Floats, gap: float) -> Choices:
    """Stop with room to spare; brake late and end up at the obstacle; or do not stop."""
    late = road.driven_to(road.driven(stop) + gap - road.random.uniform(0.4, 1), road.random.uniform(1.0, 1.5))
    furthest = road.driven_to(road.driven(stop) + gap - 0.3, 1.0)
    return Choices(*map(road.plan, (stop, late, road.reaching(road.random.uniform(0.8, 1)), furthest)))


def _stopped_vehicle(road: Road) -> Choices:
    stop, gap = _easy_stop(road), road.random.uniform(5, 8)
    road.add("vehicle", road.driven(stop) + AHEAD_OF_AXLE + gap + _HALF_A_CAR, road.random.uniform(-0.2, 0.2))
    return _stop_before(road, stop, gap)


def _red_light(road: Road) -> Choices:
    stop, gap = _easy_stop(road), road.random.uniform(4, 7)
    road.junction_at = road.driven(stop) + AHEAD_OF_AXLE + gap
    road.lights.append(Light(lane="connector", red=[(-10, 10)]))
    return _stop_before(road, stop, gap)


def _stop_or_carry_on(road: Road, stop: Floats) -> Choices:
    """No rule forbids carrying on."""
    onward = road.reaching(road.random.uniform(0.9, 1))
    return Choices(road.plan(stop), road.plan(onward), _off_the_road(road), road.plan(onward))


def _stop_sign(road: Road) -> Choices:
    stop = _easy_stop(road)
    road.junction_at = road.driven(stop) + AHEAD_OF_AXLE + road.random.uniform(0.5, 2)
    road.stop_signs.append(StopSign(lane="approach", position=road.line(road.junction_at, RIGHT_KERB - 1)[0]))
    return _stop_or_carry_on(road, stop)


def _crossing_pedestrian(road: Road) -> Choices:
    stop = _easy_stop(road)
    at, side = road.driven(stop) + AHEAD_OF_AXLE + road.random.uniform(2.5, 3.5), road.random.choice([-1, 1])
    road.crossings.append(road.strip(at - 1.5, at + 1.5, RIGHT_KERB, LEFT_KERB))
    # They reach the ego's path at 3.5 s, just after a plan that carries on has passed.
    pace = road.random.uniform(1.0, 1.3)
    road.add("pedestrian", at, side * (1.45 + 3.5 * pace), across=-side * pace)
    return _stop_or_carry_on(road, stop)


def _nudge(road: Road, kind: str) -> Choices:
    """Pass with a metre's swerve; hang back in the lane's centre; or plough on."""
    random, onward = road.random, road.reaching(road.random.uniform(0.95, 1.05))
    ahead = road.speed * random.uniform(2.5, 2.8) + AHEAD_OF_AXLE
    if kind == "vehicle":
        road.add(kind, ahead + _HALF_A_CAR, random.uniform(-1.85, -1.7))
        waiting = _easy_stop(road)
    else:
        pace = road.speed * 0.35
        road.add(kind, ahead - 2.6 * pace + 1, random.uniform(-1.25, -1.1), along=pace)
        waiting = road.reaching(0.3, random.uniform(2.2, 2.6))
    passing = road.plan(onward, random.uniform(0.85, 1.05), road.speed * 1.7)
    return Choices(passing, road.plan(waiting), road.plan(onward), passing)


def _open_road(road: Road, *, light: bool = False) -> Choices:
    """Carry on, or stop for nothing."""
    stop, onward = _easy_stop(road), road.plan(road.reaching(road.random.uniform(0.95, 1.1)))
    if light:
        road.junction_at = road.driven(stop) + AHEAD_OF_AXLE + road.random.uniform(1, 7)
        road.lights.append(Light(lane="connector"))
    elif road.random.random() < 0.5:
        road.add("vehicle", road.random.uniform(22, 35), 0, along=road.speed * 1.15)
    return Choices(onward, road.plan(stop), _off_the_road(road), onward)


def _needless_swerve(road: Road) -> Choices:
    """The mirror of a nudge: here the slower plan in the lane's centre is the sensible one."""
    random, onward = road.random, road.reaching(road.random.uniform(1.1, 1.3))
    swerving = road.plan(onward, random.uniform(0.85, 1.05), road.speed * 1.7)
    return Choices(road.plan(road.reaching(random.uniform(0.55, 0.7), 3)), swerving, _off_the_road(road), swerving)


CASES: dict[str, Case] = {
    "stopped_vehicle": _stopped_vehicle,
    "open_road": _open_road,
    "crossing_pedestrian": _crossing_pedestrian,
    "parked_car": partial(_nudge, kind="vehicle"),
    "stop_sign": _stop_sign,
    "green_light": partial(_open_road, light=True),
    "red_light": _red_light,
    "cyclist": partial(_nudge, kind="cyclist"),
    "needless_swerve": _needless_swerve,
}
