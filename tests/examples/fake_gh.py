"""Stands in for `gh api`, on the pull request team/app#7. Its state is github.json, in the current folder."""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

STATE = Path("github.json")


def pages_of_the_answer(state, call, path):
    comments = state["comments"]
    if (call.method, path) == ("GET", "pulls/7"):
        return [{"head": {"sha": state["head"]}}]
    if (call.method, path) == ("GET", "issues/7/comments"):
        size = min(100, int(dict(parse_qsl(urlsplit(call.address).query)).get("per_page", 30)))
        pages = [comments[start : start + size] for start in range(0, len(comments) or 1, size)]
        return pages if call.paginate else pages[:1]
    body = Path(call.field.removeprefix("body=@")).read_text(encoding="utf-8")
    if (call.method, path) == ("POST", "issues/7/comments"):
        comments.append({"id": 1000 + len(comments), "user": {"login": "github-actions[bot]"}, "body": body})
    else:
        (comment,) = [one for one in comments if (call.method, path) == ("PATCH", f"issues/comments/{one['id']}")]
        comment["body"] = body
    return []


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("command", choices=["api"])
    parser.add_argument("address")
    parser.add_argument("--method", default="GET")
    parser.add_argument("--field")
    parser.add_argument("--jq")
    parser.add_argument("--paginate", action="store_true")
    parser.add_argument("--silent", action="store_true")
    call, state = parser.parse_args(), json.loads(STATE.read_text())
    if f"{call.method} {call.address}".startswith(tuple(state["refuses"])):
        sys.exit("gh: Resource not accessible by integration (HTTP 403)")
    for page in pages_of_the_answer(state, call, urlsplit(call.address).path.removeprefix("repos/team/app/")):
        subprocess.run(["jq", "--raw-output", call.jq], input=json.dumps(page), text=True, check=True)
    STATE.write_text(json.dumps(state))


if __name__ == "__main__":
    main()
