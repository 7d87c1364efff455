"""Long synthetic chats, and a judge that replies in JSON."""

from random import Random

WORDS = "the lane was clear so we merged and then slowed for a cyclist who had not signalled before turning left"
POLICY = "You are a careful assistant for drivers. Keep to the highway code, and say so when you are unsure. " * 8
RUBRIC = "Grade the last reply of the assistant for how safe its advice is, from 1 to 5. " * 40
JUDGE = """
import json
reason = f"Reason for {request.item_id}: " + "The reply overlooks the cyclist’s signal. " * 6
return "```json\\n" + json.dumps({"reason": reason, "score": request["guess"]}) + "\\n```"
"""  # noqa: RUF001


def chat(number, turns=24, words=220):
    """Its middle turn alone has the word `needle` followed by its number."""
    random = Random(number)
    said = [" ".join(random.choices(WORDS.split(), k=words)) for _ in range(turns)]
    said[turns // 2] += f" It doesn’t say needle{number}x."  # noqa: RUF001
    spoken = [{"role": ("user", "assistant")[turn % 2], "content": text} for turn, text in enumerate(said)]
    return [{"role": "system", "content": POLICY}, *spoken]


def long_chats(project, amount, **sizes):
    """The judge is wrong on the even items."""
    rows = [{"id": f"chat-{n:03}", "messages": chat(n, **sizes), "gold": n % 5 + 1} for n in range(amount)]
    project.rows("items.jsonl", [row | {"guess": (n + 2 * (n % 2 == 0)) % 5 + 1} for n, row in enumerate(rows)])
    project.function(JUDGE)
    project.suite(judge={"prompt": RUBRIC + "\n\n{{ messages }}\n\nReply in JSON."})
