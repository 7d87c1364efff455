"""The mark on the start that requests share, and what it saves."""

import itertools
import sqlite3
import threading
from contextlib import closing

import PIL.Image
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from benchmarks.stub_server import SAYING, AnthropicBilling, Response, blocks_in, openai_response
from judgetests.base.wording import money
from judgetests.cli.main import main
from judgetests.collect.reply_cache import store_keys
from judgetests.collect.store import Store
from judgetests.evidence.replies import Reply, Usage
from judgetests.judges.endpoint.bodies import BodyWriter
from tests.judges.endpoint.sdk_types import require_a_valid_request
from tests.judges.endpoint.served import endpoint, last_word, many_items
from tests.project import output

RUBRIC = "".join(f"Rule {number:03}: an answer must say why it is.\n" for number in range(300))
"""12,000 characters, which the stub counts as 3,000 tokens."""
ITEM = "Item {{ id }}: {{ guess }}"
PRICES = {"input": 3, "output": 15, "cached_input": 0.3, "cache_write": 3.75}
NOWHERE = {"base_url": "http://127.0.0.1:9/v1"}
MARKS = {"cache_control", "prompt_cache_breakpoint"}
both_apis = pytest.mark.parametrize("api", ["responses", "messages"])


def claude(*servers, **keys):
    return endpoint(*servers, api="messages", prompt=RUBRIC + ITEM, prices=PRICES) | keys


def billing(**keys):
    return AnthropicBilling(lambda body: f"Score: {last_word(body)}", **keys)


def marked_text(body):
    """The text up to the mark, or None."""
    blocks = [block for _, block in blocks_in(body)]
    ends = [end for end, block in enumerate(blocks, 1) if MARKS & block.keys()]
    assert len(ends) <= 1
    return "".join(block["text"] for block in blocks[: ends[0]]) if ends else None


def bodies_of(collector, readings=("anchor",), *, marked=True):
    ((judge, requests),) = collector.batches(list(readings))
    return [BodyWriter(judge).write(request, request.shared_start if marked else ()) for request in requests]


def test_a_long_rubric_costs_at_most_a_third_and_the_reported_cost_is_the_bill(project, serve, capsys):
    project.rows("items.jsonl", many_items(200))
    marked, unmarked = billing(), billing()
    project.suite(
        judges={"marked": claude(serve(marked)), "unmarked": claude(serve(unmarked), mark_shared_start=False)}
    )
    plan = output(project.run("--judge-plan", "-k", "not unmarked"))
    result = project.run()
    result.assert_outcomes(passed=4)
    cells = {cell["judge"]: cell for cell in project.results()["cells"]}
    assert [cells["marked"]["cost"], cells["unmarked"]["cost"]] == pytest.approx([marked.bill, unmarked.bill])
    assert (marked.writes, unmarked.writes) == (1, 0)
    assert marked.bill <= unmarked.bill / 3
    assert "(597,199 cached, 3,001 written to the cache)" in output(result)
    assert "3,000 would be written to the server's cache and 597,000 read from it" in plan
    least, most = map(float, next(line for line in plan.splitlines() if line.startswith("Total")).split()[-3::2])
    assert least == pytest.approx(marked.bill, rel=0.05)
    assert most > unmarked.bill
    capsys.readouterr()
    main(["compare", "suite.yaml"])
    with_a_warm_cache = marked.bill - 3001 * (PRICES["cache_write"] - PRICES["cached_input"]) / 1e6
    assert money(with_a_warm_cache / 200 * 1000) in capsys.readouterr().out


def test_stored_writes_are_priced_at_todays_prices(project, serve):
    stub = billing()
    judge = claude(serve(stub), revision="1")
    project.suite(judge=judge | {"prices": None})
    project.run()
    project.suite(judge=judge)
    project.run()
    (cell,) = project.results()["cells"]
    assert (cell["computed"], cell["cache_write_tokens"], cell["paid_earlier"]) == (0, 3001, pytest.approx(stub.bill))


def test_a_store_of_format_3_keeps_its_usage(tmp_path):
    with closing(sqlite3.connect(tmp_path / "verdicts.sqlite")) as database:
        database.executescript("""
            CREATE TABLE replies (key TEXT PRIMARY KEY, reply TEXT NOT NULL, run TEXT, state TEXT NOT NULL);
            INSERT INTO replies VALUES ('old', '{"text": "4", "usage": [100, 40, 5]}', 'then', 'lasting');
            PRAGMA user_version = 3;
        """)
    with closing(Store(tmp_path, "now")) as store:
        store.put("new", Reply("5", usage=Usage(100, 40, 5, 30)), reusable=True)
        usages = {key: tuple(reply.usage) for key, reply in store.latest(["old", "new"]).items()}
    assert usages == {"old": (100, 40, 5, 0), "new": (100, 40, 5, 30)}
    with closing(sqlite3.connect(tmp_path / "verdicts.sqlite")) as database:
        assert database.execute("PRAGMA user_version").fetchone() == (4,)


def test_each_perturbed_rubric_is_written_once_on_each_replica(workbench, serve):
    stubs = [billing(), billing()]
    servers = [serve(stub) for stub in stubs]
    rubric = {"text": RUBRIC, "paraphrases": ["First. " + RUBRIC, "Second. " + RUBRIC]}
    judge = claude(*servers, rubric=rubric, prompt="{{ rubric }}\n" + ITEM, perturbations=["rubric_paraphrase"])
    collector = workbench.collector(judge=judge, samples=2)
    collector.collect(["rubric_paraphrase"])
    starts = [set(map(marked_text, server.bodies)) for server in servers]
    assert set.union(*starts) == {f"{opening}{RUBRIC}\n" for opening in ("", "First. ", "Second. ")}
    assert [stub.writes for stub in stubs] == [len(seen) for seen in starts]
    assert collector.take_work().cost == pytest.approx(sum(stub.bill for stub in stubs))


@pytest.mark.parametrize("status", [529, 413])
def test_after_a_first_request_that_fills_nothing_the_next_goes_alone(workbench, serve, status):
    stub, numbers = billing(), itertools.count()
    server = serve(lambda body: stub(body) if next(numbers) else Response("No", status))
    workbench.observe(judge=claude(server))
    assert stub.writes == 1


@pytest.mark.parametrize("prompt", [ITEM, RUBRIC + ITEM])
def test_after_the_first_reply_no_request_waits_for_another(workbench, serve, prompt):
    stub, numbers, all_the_rest = billing(), itertools.count(), threading.Barrier(19)

    def respond(body):
        if next(numbers):
            all_the_rest.wait(30)
        return stub(body)

    server = serve(respond)
    workbench.observe(judge=claude(server, prompt=prompt, concurrency=19))
    assert (len(server.bodies), all_the_rest.broken) == (20, False)
    assert set(map(marked_text, server.bodies)) == {RUBRIC if prompt != ITEM else None}


def test_a_start_that_is_too_short_for_the_model_costs_nothing_more(workbench, serve):
    marked, unmarked = billing(minimum=4096), billing()
    workbench.observe(judge=claude(serve(marked)))
    workbench.observe(judge=claude(serve(unmarked), mark_shared_start=False))
    assert marked.bill == pytest.approx(unmarked.bill, rel=0.001)


@both_apis
def test_the_mark_is_the_same_for_one_item_as_for_many_and_is_in_no_key(workbench, api):
    seen = []
    for rows, marks in [(many_items(1), True), (many_items(30), True), (many_items(1), False)]:
        workbench.rows("items.jsonl", rows)
        collector = workbench.collector(judge=claude(**NOWHERE, api=api, mark_shared_start=marks))
        ((judge, requests),) = collector.batches(["anchor"])
        seen.append((store_keys(judge, requests)[1][0], collector.identity()))
        assert set(map(marked_text, bodies_of(collector))) == {RUBRIC if marks else None}
        require_a_valid_request(api, bodies_of(collector)[0])
    assert seen == seen[:1] * 3


def test_a_later_run_reads_what_an_earlier_one_wrote(project, serve):
    stub = billing()
    project.suite(judge=claude(serve(stub), revision="1"))
    for count in (1, 20, 21):
        project.rows("items.jsonl", many_items(count))
        project.run()
    assert (stub.writes, project.results()["cells"][0]["computed"]) == (1, 1)


def chat(*turns):
    return {"prompt": None, "messages": [{"role": role, "content": content} for role, content in turns]}


@both_apis
@pytest.mark.parametrize(
    ("judge", "start"),
    [
        ({"system": "Be fair.", "prompt": ITEM}, "Be fair."),
        ({"system": "Be fair.", "prompt": "Rules.\n" + ITEM}, "Be fair.Rules.\n"),
        ({"system": "Be fair.\nOn {{ kind }}.", "prompt": "Rules.\n" + ITEM}, "Be fair.\n"),
        ({"prompt": "One line. " * 30 + "Answer: {{ id }}"}, "One line. " * 30 + "Answer:"),
        ({"prompt": "{% set short = id | upper %}Rules.\n{{ short }}"}, "Rules.\n"),
        ({"prompt": "{% if id %}With an id.{% endif %}\nRules.\n{{ id }}"}, "With an id.\nRules.\n"),
        ({"prompt": "Rules.\n{{ id.split('i')[1] }}"}, "Rules.\n"),
        ({"prompt": "Rules.\n{{ '%.1f' % guess }}"}, "Rules.\n"),
        ({"prompt": "{{ id }}\nRules."}, None),
        (chat(("user", "One?"), ("assistant", "1"), ("user", "Next.\n{{ id }}")), "One?1Next.\n"),
        (chat(("user", "One?"), ("assistant", "1"), ("user", "{{ id }}")), "One?"),
        (chat(("system", "Be fair."), ("user", "Rules.\n{{ id }}"), ("system", "On {{ kind }}.")), "Be fair."),
    ],
)
def test_the_start_ends_before_the_templates_first_show_the_item(workbench, api, judge, start):
    assert set(map(marked_text, bodies_of(workbench.collector(judge=claude(**NOWHERE, api=api) | judge)))) == {start}


@both_apis
def test_the_default_prompt_shares_its_rubric_and_exemplars_but_no_image(workbench, api):
    PIL.Image.new("RGB", (8, 8)).save(workbench.path / "frame.png")
    workbench.rows(
        "items.jsonl", [{"id": n, "gold": 1, "candidate": f"No. {n}", "frame": "frame.png"} for n in range(3)]
    )
    workbench.rows("examples.jsonl", [{"id": "e", "gold": 5, "candidate": "A good one."}])
    judge = claude(
        **NOWHERE, api=api, prompt="default", rubric=RUBRIC, exemplars={"path": "examples.jsonl", "count": 1}
    )
    bodies = bodies_of(workbench.collector(judge=judge, dataset={"images": "frame"}))
    (start,) = set(map(marked_text, bodies))
    assert start.startswith(RUBRIC.strip())
    assert start.endswith("A good one.\nScore: 5\n\n")
    require_a_valid_request(api, bodies[0])


def test_what_a_perturbation_shuffles_for_each_item_is_not_marked(workbench):
    classes = [f"class_{letter}" for letter in "abcdefghijklmnop"]
    workbench.rows("items.jsonl", [{"id": n, "gold": classes[n], "candidate": f"Text {n}"} for n in range(16)])
    judge = claude(
        **NOWHERE, prompt="Rules.\n{{ labels | join(', ') }}\n{{ candidate }}", perturbations=["option_swap"]
    )
    collector = workbench.collector(judge=judge, task="classify", classes=classes)
    assert set(map(marked_text, bodies_of(collector, ["option_swap"]))) == {"Rules.\n"}


def as_the_model_reads_it(body):
    """Each run of one role, with its texts joined and its images in their places."""
    runs = itertools.groupby(blocks_in(body), key=lambda pair: pair[0])
    return [(role, "".join(block.get("text", "<image>") for _, block in run)) for role, run in runs]


PIECES = ["Rule. ", "\n", " ", "Long " * 50, "語" * 210, "\ufffc", "{{ text }}", "{% if text %}Some{% endif %}"]
TEMPLATES = st.lists(st.sampled_from(PIECES), max_size=5).map("".join)
TURNS = st.lists(st.tuples(st.sampled_from(["system", "developer", "user", "assistant"]), TEMPLATES), max_size=3)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=150)
@given(
    api=st.sampled_from(["responses", "messages"]),
    turns=TURNS,
    last=st.lists(st.sampled_from([*PIECES, "{{ frame }}"]), min_size=1, max_size=6).map("".join),
    texts=st.lists(st.text("ab \n\ufffc語", max_size=4), max_size=2),
)
def test_the_model_reads_the_same_text_with_the_mark_as_without(workbench, api, turns, last, texts):
    PIL.Image.new("RGB", (8, 8)).save(workbench.path / "frame.png")
    rows = [{"id": n, "gold": 1, "text": text, "frame": "frame.png"} for n, text in enumerate(["c", *texts])]
    workbench.rows("items.jsonl", rows)
    judge = claude(**NOWHERE, api=api) | chat(*(turn for turn in turns if turn[1]), ("user", last))
    collector = workbench.collector(judge=judge, dataset={"images": "frame"} if "frame" in last else {})
    for marked, unmarked in zip(bodies_of(collector), bodies_of(collector, marked=False), strict=True):
        assert as_the_model_reads_it(marked) == as_the_model_reads_it(unmarked)
        blank = [
            sum("text" in block and not block["text"].strip() for _, block in blocks_in(body))
            for body in (marked, unmarked)
        ]
        assert blank[0] == blank[1]
        assert all(role != "assistant" for role, block in blocks_in(marked) if MARKS & block.keys())


def test_openai_is_asked_to_cache_the_start_and_nothing_more(workbench, serve):
    def respond(body):
        details = {"cached_tokens": 3000, "cache_write_tokens": 0}
        if len(server.bodies) == 1:
            details = {"cached_tokens": 0, "cache_write_tokens": 3000}
        return openai_response("4", usage={"input_tokens": 3010, "input_tokens_details": details, "output_tokens": 5})

    server = serve(respond)
    collector = workbench.collector(judge=claude(server, api="responses"))
    collector.collect()
    assert [(marked_text(body), body["prompt_cache_options"]) for body in server.bodies] == [
        (RUBRIC, {"mode": "explicit"})
    ] * 20
    assert len({body["prompt_cache_key"] for body in server.bodies}) == 1
    assert collector.take_work().cost == pytest.approx((3000 * 3.75 + 19 * 3000 * 0.3 + 20 * (30 + 75)) / 1e6)


@pytest.mark.parametrize("words", ["prompt_cache_breakpoint is not supported on this model", "Bad request"])
def test_a_model_that_refuses_the_mark_is_asked_without_it(workbench, serve, words):
    def respond(body):
        is_refused = "prompt_cache" in str(body)
        return Response({"error": {"message": words}}, 400) if is_refused else openai_response("4", usage=None)

    server = serve(respond)
    assert set(workbench.observe(judge=claude(server, api="responses")).anchor) == {4}
    assert len(server.bodies) == 21


@pytest.mark.parametrize(
    ("api", "usage"),
    [
        ("messages", {"input_tokens": 10, "cache_read_input_tokens": 3000}),
        ("messages", {"input_tokens": 10, "cache_read_input_tokens": 3000, "cache_creation_input_tokens": 0}),
        ("responses", {"input_tokens": 3010, "input_tokens_details": {"cached_tokens": 3000}}),
        ("responses", {"input_tokens": 3010, "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0}}),
    ],
)
def test_no_verdict_rests_on_a_split_prompt_where_the_server_ignores_the_mark(workbench, serve, api, usage):
    server = serve(lambda body: SAYING[api]("1" if marked_text(body) else "4", id="chatcmpl-1", usage=usage))
    collector = workbench.collector(judge=claude(server, api=api))
    assert set(collector.collect().seen.anchor) == {4}
    assert (len(server.bodies), collector.take_work().input_tokens) == (21, 21 * 3010)
