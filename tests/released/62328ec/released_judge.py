def score(request):
    return f"Score: {request['guess']}"


def pick(request):
    return {"A": -0.1, "B": -2.5} if request["a"].startswith("good") else {"A": -2.5, "B": -0.1}
