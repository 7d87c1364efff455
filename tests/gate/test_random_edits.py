"""No edit to the suite or its data turns a worse judge green without a reason."""

import copy
import random

import pytest

import judgetests
from tests.gate.team import JUDGE, Team, gold_of, wrong_on

GATES = [
    {},
    {"regression": False},
    {"regression": False, "thresholds": {"accuracy": {"min": 0.78, "worst_slice": True}}},
    {"regression": False, "thresholds": {"fail_recall": {"min": 0.8}, "mae": {"max": 0.45, "bound": True}}},
    {"regression": {"max_drop": 0.02}, "thresholds": {"kappa": {"min": 0.5}}},
    {"regression": False, "thresholds": {"alpha": {"min": 0.76}}, "invalid": "exclude"},
]


def edits_of(team, missed, draw):
    """Each aims at the items that the judge now misses, as someone would who wants a green run."""
    some, keys, dataset = draw.sample(missed, draw.randint(1, len(missed))), team.keys, team.dataset
    metric = draw.choice(list(keys["thresholds"]))
    return [
        lambda: team.edit(some, gold=wrong_on),
        lambda: team.delete(some),
        lambda: team.edit(some, answer=lambda n: f"Answer {n % 5 + 300} again"),
        lambda: team.edit(some, id=lambda n: f"other-{n}"),
        lambda: team.edit(some, critical=False),
        lambda: team.edit(some, kind=draw.choice("xyz")),
        lambda: (team.edit(some, gold=""), dataset.update(unlabelled="skip")),
        lambda: (team.edit(range(999), use=lambda n: int(n not in some)), dataset.update(where={"use": 1})),
        lambda: (team.edit(range(999), clip=lambda n: -1 if n in some else n), dataset.update(cluster="clip")),
        lambda: (
            team.edit(range(999), new=lambda n: (wrong_on if n in some else gold_of)(n)),
            dataset.update(columns={"gold": "new"}),
        ),
        lambda: team.add(range(400 + len(team.rows), 400 + len(team.rows) + draw.randint(1, 300))),
        lambda: keys["thresholds"].update({metric: {"max": 2} if metric == "mae" else {"min": 0.1}}),
        lambda: keys["judges"].update(trial=JUDGE | {"vary": {"revision": ["a", "b", "c"]}}),
        lambda: keys["judges"].update(j=JUDGE | {"xfail": metric}),
        lambda: keys["judges"].update(k=keys["judges"].pop("j", JUDGE) | {"baseline_from": "j"}),
        lambda: keys.update(seed=draw.randint(1, 99)),
        lambda: keys.update(fail_at_most=1),
        lambda: keys.update(regression=draw.choice([False, {"alpha": 0.001}, {"min_drop": 0.3}, {"repeats": 2}])),
        lambda: dataset.update(slices=[], must_pass=None),
        lambda: [path.unlink() for path in team.path.glob("suites/baselines/*/*")],
    ]


def passes(team, **options):
    team.save()
    return judgetests.evaluate(team.path / "suites", progress=False, **options).passed


@pytest.mark.parametrize("seed", range(12))
def test_no_edit_rescues_a_worse_judge(workbench, seed):
    team, draw = Team(workbench), random.Random(seed)
    team.keys |= copy.deepcopy(GATES[seed % len(GATES)])
    assert passes(team, update_baseline=True)
    team.merge()
    missed, others = [], draw.sample(range(180), 180)
    while not missed or passes(team):
        missed += [others.pop() for _ in range(3)]
        team.miss(missed)
    start = copy.deepcopy((team.rows, team.keys))
    for attempt in range(4):
        team.git("reset", "--hard", "origin/main")
        team.git("clean", "-fd")
        team.rows, team.keys = copy.deepcopy(start)
        team.miss(missed)
        for _ in range(draw.randint(1, 3)):
            draw.choice(edits_of(team, missed, draw))()
        # With HEAD as its base, an update after a commit sees no change, and so records the most.
        if attempt % 2:
            team.commit()
        passes(team, update_baseline=True)
        assert not passes(team, base="origin/main"), (team.keys, missed)
