"""DriveCritic's input, as templates over the columns that `judgetests scenes` writes."""

_OPENING = """\
{% macro plan(bev, waypoints, scores) %}\
{{ refuse("list the BEV columns under the dataset's 'images'") if bev is string else bev }}\
Waypoints: {{ waypoints }}
{% if scores %}\
Progress {{ "%.2f" | format(scores.EP) }}, lane keeping {{ scores.LK | int }}\
{% for name, fault in [("NC", "collides"), ("DAC", "leaves the road"), ("DDC", "drives the wrong way"), \
("TLC", "runs a red light"), ("TTC", "nearly collides"), ("HC", "uncomfortable"), ("EC", "changes its mind")] \
if scores.get(name, 1) < 1 %}, {{ fault }}{% endfor %}.
{% endif %}{% endmacro %}\
{{ rubric | default("Good driving is safe, suits the scene and makes progress.") }} \
On the map the ego car is blue and its plan is dotted. \
Waypoints are metres ahead and left, {{ step | default(0.5, true) }} s apart.
{% if cameras is defined %}\
{{ "Cameras" if cameras is mapping else "Front cameras" }}: \
{{ refuse("list 'cameras' under the dataset's 'images'") if cameras is string else cameras }}
{% endif %}\
Ego: {{ ego }}
{% if intent is defined and intent %}Intent: {{ intent }}
{% endif %}"""
ONE_PLAN = _OPENING + "{{ plan(candidate_bev, candidate_waypoints, candidate_subscores) }}"
_TWO_PLANS = (
    _OPENING + "Plan A: {{ plan(a_bev, a_waypoints, a_subscores) }}Plan B: {{ plan(b_bev, b_waypoints, b_subscores) }}"
)
_SCORE = "Score the plan from {{ labels[0] }} (worst) to {{ labels[-1] }} (best). "
_CHOOSE = "Which plan is better, {{ labels[0] }} or {{ labels[1] }}? "

NAMED: dict[str, dict[str, str]] = {
    "trajectory": {
        "score": ONE_PLAN + _SCORE + "Reply with the score alone.",
        "pairwise": _TWO_PLANS + _CHOOSE + "Reply with the letter alone.",
    },
    "trajectory_reasoning": {
        "score": ONE_PLAN + _SCORE + 'Reason about the scene, then end with "Score:" and the score.',
        "pairwise": _TWO_PLANS + _CHOOSE + 'Reason about the scene, then end with "Verdict:" and the letter.',
    },
}

PENALTIES = {
    "NC": "collides",
    "DAC": "leaves the road",
    "DDC": "drives outside its route's lanes",
    "TLC": "runs a red light",
    "EP": "makes little progress",
    "TTC": "nearly collides",
    "LK": "leaves the centre of its lane",
    "HC": "is uncomfortable",
    "EC": "differs from the previous plan",
}


def gate_question(subscore: str) -> str:
    return f"The plan {PENALTIES[subscore]}. Does something in the scene make that necessary? Answer Yes or No."
