import json
import random


def noisy(request):
    """Off by one on about one reading in five."""
    slip = random.Random(request.seed).random() < 0.2
    return f"Score: {min(5, max(1, request['guess'] + slip * (-1 if request['guess'] > 3 else 1)))}"


def two_criteria(request):
    return json.dumps({"reason": f"Item {request.item_id}.", "grade": request["guess"], "safe": request["looks"]})
