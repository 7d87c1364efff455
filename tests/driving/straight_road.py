"""A road along x, with the ego's rear axle at the origin. Its front is at 4.049, and its sides at 1.1485."""

import numpy as np

from judgetests.driving.geometry.assess import assess
from judgetests.driving.scenes.format import Scene

FRONT, REAR, SIDE = 4.049, 1.127, 1.1485
CENTRE = (FRONT - REAR) / 2
HISTORY, FUTURE = np.arange(-3, 1) / 2, np.arange(1, 9) / 2


def rectangle(x0, x1, y0, y1):
    return [(x0, y0), (x1, y0), (x1, y1), (x0, y1)]


def lane(name, x0, x1, y=0):
    return {"id": name, "centreline": [(x0, y), (x1, y)], "width": 4}


def steady(speed, y=0):
    return lambda t: (speed * t, y, 0)


def driven(speed, wanted):
    """How far the tracker's car gets on a steady plan: it closes 10/11 of the gap in speed a second, with a lag."""
    distance = acceleration = 0
    for _ in range(40):
        acceleration += (10 / 11 * (wanted - speed) - acceleration) / 3
        distance, speed = distance + speed / 10, speed + acceleration / 10
    return distance


def poses(pose_at, times=FUTURE):
    return [tuple(map(float, pose_at(t))) for t in times]


def agent(x, y=0, vx=0, vy=0, kind="vehicle", length=4, width=2):
    states = [(t, x + vx * t, y + vy * t, 0) for t in ((0, 4) if vx or vy else (0,))]
    return {"id": "other", "kind": kind, "length": length, "width": width, "states": states}


def scene(pose_at, previous=None, **keys):
    plan = {"id": "p", "poses": poses(pose_at), "previous": previous and poses(previous, FUTURE - 0.5)}
    usual = {
        "id": "s",
        "lanes": [lane("own", -50, 200), lane("oncoming", 200, -50, 4)],
        "route": ["own"],
        "drivable": [rectangle(-50, 200, -2, 6)],
        "history": poses(pose_at, HISTORY),
        "plans": [plan],
        "reference": plan["poses"],
    }
    return Scene.model_validate(usual | keys)


def scored(name, pose_at, **keys):
    return assess(scene(pose_at, **keys))[0].subscores[name]
