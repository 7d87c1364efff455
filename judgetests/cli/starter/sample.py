"""What `init` writes for a user who has no file or no judge yet. The sample's data is synthetic."""

import csv
import io
from importlib import resources

PLACEHOLDER_JUDGE = '''\
def judge(request):
    """Put your judge here. request["name"] is an item's column. Return a verdict, or your model's reply as text."""
    raise NotImplementedError("this is a placeholder. Put your judge in this function")
'''
_SCENES = (
    ("Why is the car slowing?", "a cyclist is merging", "from the right", "a bus is stopping"),
    ("Why has the car stopped?", "the light is red", "at the junction", "the road is closed"),
    ("Why does the car move left?", "a van is parked", "in its lane", "it is turning off"),
    ("What should the car watch?", "a child is waiting", "by the crossing", "a dog is asleep"),
)


def sample_csv() -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["id", "question", "reference", "candidate", "gold"])
    for number in range(60):
        (question, fact, detail, other), gold = _SCENES[number % 4], number % 5 + 1
        answers = ["for no reason", f"{other} {detail}", f"something is happening {detail}", fact, f"{fact} {detail}"]
        texts = (f"{text.capitalize()}." for text in (f"{fact} {detail}", answers[gold - 1]))
        writer.writerow([f"q{number:02}", question, *texts, gold])
    return text.getvalue()


def sample_judge() -> str:
    return (resources.files("judgetests.cli.starter") / "sample_judge.py").read_text(encoding="utf-8")
