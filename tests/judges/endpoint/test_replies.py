import base64
import io
import math

import PIL.Image
import pytest

from benchmarks.stub_server import Response, completion
from judgetests.base.errors import JudgeError
from tests.judges.endpoint.served import echo, endpoint, prompt
from tests.project import ITEMS

TEN = {"scale": list(range(1, 11))}


def tokens(*steps, **choice):
    """Each step is a token, or its alternatives' probabilities with the written one first."""
    steps = [{step: 1.0} if isinstance(step, str) else step for step in steps]
    listed = [[{"token": t, "logprob": math.log(p) if p else -9999} for t, p in step.items()] for step in steps]
    content = [top[0] | {"top_logprobs": top} for top in listed]
    return completion(
        **{"content": "".join(top[0]["token"] for top in listed), **choice}, logprobs={"content": content}
    )


@pytest.fixture
def reading(project, serve):
    def read(response, suite=None, **keys):
        collector = project.collector(judge=endpoint(serve(lambda body: response), **keys), **suite or {})
        return collector.take_readings(collector.items[:1], ["anchor"])["anchor"][0][0]

    return read


@pytest.mark.parametrize(
    ("response", "keys", "score"),
    [
        (tokens({"4": 0.3, " 4": 0.3, "2": 0.2, "The": 0.2}), {}, (4 * 0.6 + 2 * 0.2) / 0.8),
        (tokens({"4": 0.5, "1": 0, "42": 0.5}), {}, 4),
        (tokens("It", " has", {" 4": 0.5, " 1": 0.5}, " cars. Score:", {" 4": 0.75, " 2": 0.25}), {}, 3.5),
        (tokens("Score:", " ", {"4": 0.75, "2": 0.25}, ". It has", {" 4": 0.5, " 1": 0.5}, " cars"), {}, 3.5),
        (tokens("Score:", {" 4": 0.5, " 5": 0.5}, " (", "4", "/5)"), {}, 4.5),
        (tokens("Score:", {" 5": 0.5, " 4": 0.5}, "/", "5"), {}, 4.5),
        (tokens("Score:", {" 4": 0.5, " 5": 0.5}, "\nIt is thin.\nScore:", " 4"), {}, 4.5),
        (tokens("Score (1-", "5", "):", {" 5": 0.5, " 4": 0.5}), {}, 4.5),
        (tokens("Score:", {" 1": 0.5, " 2": 0.5}, ". To earn", " 5", "/5, say more"), {}, 1.5),
        (tokens("Style:", " 4", "/5. Overall", {" 4": 0.5, " 5": 0.5}, "/5"), {}, 4.5),
        (tokens("Score:", {" 4": 0.5, " 5": 0.5}, ".0"), {}, 4.5),
        (tokens("Score:", {" ": 0.5, " 5": 0.5}, "4"), {}, 4.5),
        (tokens("Score:", {" 4": 0.5, " 5": 0.5}, "\nItem", {" 4": 0.5, " 1": 0.5}, content="Score: 4"), {}, 4.5),
        (tokens('{"score', '":', {"5": 0.5, "4": 0.5}, ', "cars": ', "5", "}"), {}, 4.5),
        (tokens("<think>", {"4": 0.5, "1": 0.5}, "</think>", {"4": 0.5, "5": 0.5}, "<|im_end|>", content="4"), {}, 4.5),
        (tokens("Score:", {"\u25814": 0.5, "\u25813": 0.5}, content="Score: 4"), {}, 3.5),
        (tokens("<", {"2": 0.5, "1": 0.5}, "> of ", "2"), {"pattern": r"<(\d)>"}, 1.5),
        (tokens({"The": 0.6, "Yes": 0.3, "no": 0.1}), {"max_new_tokens": 1, "labels": {"No": 1, "Yes": 5}}, 4),
        (tokens({"in": 0.75, "correct": 0.25}, "correct"), {"labels": {"incorrect": 1, "correct": 5}}, 2),
        (tokens({"correct": 0.75, "in": 0.25}), {"labels": {"incorrect": 1, "correct": 5}}, 4),
        (tokens({"1": 0.5, "9": 0.5}, {"0": 0.8, ".": 0.2}), {"suite": TEN}, 10 * 0.4 + 1 * 0.1 + 9 * 0.5),
        (tokens({"9": 0.5, "10": 0.25, "1": 0.25}), {"suite": TEN}, 9 * 0.5 + 10 * 0.25 + 0.25),
        (tokens({"1": 0.9, "7": 0.1}), {"suite": TEN}, 0.9 + 0.7),
        (tokens({"1": 0.5, "7": 0.5}, {"": 0.8, "0": 0.2}), {"suite": TEN}, 0.4 + 1 + 3.5),
        (tokens({"Not": 0.75, "fine": 0.25}, "_fine"), {"labels": {"not fine": 1, "fine": 5}}, 2),
        # This 1 is likely the start of 10, and must not pull the score down as a 1.
        (tokens({"9": 0.6, "1": 0.4}), {"suite": TEN}, 9),
    ],
)
def test_label_probabilities_are_read_at_the_verdict(reading, response, keys, score):
    assert reading(response, readout="probabilities", **keys).value == pytest.approx(score)


@pytest.mark.parametrize(
    ("response", "keys", "problem"),
    [
        (tokens({"The": 0.9, "A": 0.1}), {"readout": "probabilities", "max_new_tokens": 1}, "no label is among"),
        (
            tokens({"card": 0.98, "refund": 0.015}),
            {"readout": "probabilities", "max_new_tokens": 1, "labels": {"card_lost": 1, "card_late": 3, "refund": 5}},
            "could start any of card late, card lost",
        ),
        (tokens({"I": 0.9, "4": 0.1}, " cannot say"), {"readout": "probabilities"}, "holds no verdict"),
        (tokens("Score:", {" 7": 0.6, " 5": 0.4}), {"readout": "probabilities"}, "not on the scale"),
        (completion(None, message={"refusal": "Score: 5"}), {}, "the model refused"),
        (completion("Score: 5", finish_reason="content_filter"), {}, "content filter"),
        (completion(None), {}, "the reply is empty"),
        (completion("Let me think", finish_reason="length"), {}, "raise max_new_tokens"),
        (completion(None, message={"reasoning": "Score: 3? But"}, finish_reason="length"), {}, "raise max_new_tokens"),
    ],
)
def test_replies_without_a_verdict_are_invalid(reading, response, keys, problem):
    read = reading(response, **keys)
    assert math.isnan(read.value)
    assert problem in read.problem


@pytest.mark.parametrize(
    "response",
    [
        completion(None, message={"reasoning": "Score: 4"}),
        completion("", message={"reasoning_content": "Score: 4"}),
        completion("4", message={"reasoning": "Score: 1"}),
        completion([{"type": "thinking"}, {"type": "text", "text": "Score: 4"}]),
        completion("Score: 4. The reason is", finish_reason="length"),
    ],
)
def test_the_text_is_found_wherever_a_server_puts_it(reading, response):
    assert reading(response).value == 4


def test_missing_log_probabilities_are_an_error_and_not_another_readout(reading):
    with pytest.raises(JudgeError, match="returned none"):
        reading(completion("4"), readout="probabilities")


def drafted(*steps):
    """As llama.cpp lists them under speculative decoding: a plain token has 0 and no alternatives."""
    response = tokens(*steps)
    for step, listed in zip(steps, response.body["choices"][0]["logprobs"]["content"], strict=True):
        if isinstance(step, str):
            listed["top_logprobs"] = []
    return response


@pytest.mark.parametrize(
    ("response", "keys"),
    [
        (drafted({"Score": 0.9, "The": 0.1}, ":", " 4"), {}),
        (drafted("Score", ":", " 4"), {}),
        (drafted({"Score:": 1}, {" ": 0.5, " 5": 0.5}, "4"), {}),
        (drafted({"1": 0.5, "9": 0.5}, "0"), {"suite": TEN}),
        (drafted("4"), {"max_new_tokens": 1}),
    ],
)
def test_a_verdict_without_alternatives_is_an_error_and_not_a_certainty(reading, response, keys):
    with pytest.raises(JudgeError, match=r"no alternatives .* speculative decoding.* without a draft model"):
        reading(response, readout="probabilities", **keys)


def test_drafted_tokens_around_the_verdict_do_no_harm(reading):
    response = drafted("Score:", {" 4": 0.75, " 2": 0.25}, ".", " Good")
    assert reading(response, readout="probabilities").value == pytest.approx(3.5)
    assert reading(drafted("Score:", " 4")).value == 4


@pytest.mark.parametrize(
    "response",
    [
        tokens({"<think>": 0.999, "4": 0.001}),
        tokens({"[THINK]": 0.999, "4": 0.001}, content=None),
        tokens({"<|channel|>": 0.999, "4": 0.001}, content=""),
        tokens({"1": 0.6, "Okay": 0.4}, content=None, message={"reasoning": "1"}),
        tokens({"Okay": 0.9, "4": 0.1}, content="", message={"reasoning_content": "Okay"}),
    ],
)
def test_a_first_token_of_thinking_is_an_error(reading, response):
    with pytest.raises(JudgeError, match=r"opens its reply with thinking.*enable_thinking: false.*raise 'max_new"):
        reading(response, readout="probabilities", max_new_tokens=1)


ENGLISH = "The driver slows down, because a child is crossing. " * 500  # 4,500 words.


def counted(prompt_tokens, cached=None, **more):
    details = None if cached is None else {"cached_tokens": cached}
    return completion("4", usage={"prompt_tokens": prompt_tokens, "prompt_tokens_details": details, **more})


@pytest.mark.parametrize(
    ("response", "keys"),
    [
        (counted(2048), {"prompt": ENGLISH + "{{ id }}"}),
        (counted(2050, cached=4), {"system": ENGLISH}),
        (counted(2050, cached=2049), {"system": ENGLISH}),
        (counted(2048), {"system": "司机看到孩子过马路就减速了" * 600}),
        (counted(2048), {"system": "[" + '["car",12,"left"],' * 1000 + "]"}),
        (counted(2048), {"system": "3fa85f64" * 6000}),
        (counted(2048), {"system": ENGLISH, "readout": "probabilities"}),
    ],
)
def test_a_prompt_that_the_server_cut_short_is_an_error(reading, response, keys):
    with pytest.raises(JudgeError, match=r"cut the prompt for item 'i00' short: it counted 2,0.*OLLAMA_CONTEXT_LENGTH"):
        reading(response, **keys)


@pytest.mark.parametrize(
    ("response", "text"),
    [
        (counted(4500), ENGLISH),
        (counted(5500, cached=5400), ENGLISH),
        (counted(100, cached=5400), ENGLISH),
        (counted(3100, cached=2400), ENGLISH),
        (counted(10, cache_read_input_tokens=90, cache_creation_input_tokens=5400), ENGLISH),
        (counted(0), ENGLISH),
        (counted(None), ENGLISH),
        (completion("4", usage=None), ENGLISH),
        # The rest have the counts of Llama 3's tokenizer.
        (counted(600), ("=" * 80 + " " * 120 + "\n") * 150),
        (counted(1000), " internationalization" * 500),
        (counted(1125), "a" * 9000),
        (counted(600), "ありがとうございます。" * 200),
    ],
    ids=lambda value: "",
)
def test_a_whole_prompt_raises_no_alarm(reading, response, text):
    assert reading(response, system=text).value == 4


def with_a_window(tokens_in_all, window, kept):
    """A server for which the prompt takes `tokens_in_all`, and which cuts a longer one than `window` to `kept`."""

    def respond(body):
        count = tokens_in_all + len(prompt(body).split()) - 2
        return counted(kept if count > window else count)

    return respond


@pytest.mark.parametrize(("window", "kept"), [(4096, 4096), (4096, 4095), (5000, 5000), (8192, 4098)])
def test_a_cut_that_the_length_of_the_text_does_not_show_is_an_error(project, serve, window, kept):
    server = serve(with_a_window(window + 40, window, kept))
    with pytest.raises(JudgeError, match=f"it counted {kept:,} tokens, and no more for a longer prompt"):
        project.observe(judge=endpoint(server, system=ENGLISH))
    assert [body["max_tokens"] for body in server.bodies] == [1024, 1]


@pytest.mark.parametrize(
    ("respond", "requests", "paid_for"),
    [
        (with_a_window(4500, 8192, 8192), 1, 4500),
        (with_a_window(4096, 8192, 8192), 2, 4096 + 4112),
        (with_a_window(4095, 4096, 2050), 2, 4095 + 2050),
        (lambda body: counted(4096) if body["max_tokens"] > 1 else Response("too long", 400), 2, 4096),
    ],
)
def test_a_whole_prompt_may_have_a_round_count(project, serve, respond, requests, paid_for):
    project.rows("items.jsonl", ITEMS[:1])
    server = serve(respond)
    collector = project.collector(judge=endpoint(server, system=ENGLISH))
    assert collector.collect().seen.anchor.tolist() == [4]
    assert (len(server.bodies), collector.take_work().input_tokens) == (requests, paid_for)


def test_images_need_not_be_counted(project, reading):
    PIL.Image.effect_noise((900, 900), 50).save(project.path / "f.png")
    project.rows("items.jsonl", [ITEMS[0] | {"frame": "f.png"}])
    assert reading(counted(12), {"dataset": {"images": "frame"}}, prompt="{{ frame }} Well?").value == 4


def test_a_server_that_miscounts_can_be_used(reading):
    assert reading(counted(7), system=ENGLISH, check_prompt_tokens=False).value == 4


def test_every_sampling_setting_is_sent(project, serve):
    server = serve(echo)
    project.observe(judge=endpoint(server, system="Be fair.", options={"min_p": None, "user": "ci"}))
    assert server.bodies[0] == {
        "model": "m",
        "messages": [{"role": "system", "content": "Be fair."}, {"role": "user", "content": "i00 1"}],
        "max_tokens": 1024,
        "temperature": 0,
        "seed": 0,
        "top_p": 1,
        "top_k": -1,
        "repetition_penalty": 1,
        "frequency_penalty": 0,
        "presence_penalty": 0,
        "user": "ci",
    }


def test_fields_that_a_server_refuses_are_renamed_or_left_out_once(project, serve):
    def hosted(body):
        if "max_tokens" in body:
            return Response({"error": {"message": "'max_tokens' is not supported. Use 'max_completion_tokens'."}}, 400)
        unknown = [name for name in ("top_k", "min_p") if name in body]
        return Response({"error": {"message": f"Unknown parameter: '{unknown[0]}'."}}, 400) if unknown else echo(body)

    server = serve(hosted)
    assert project.observe(judge=endpoint(server)).anchor.tolist() == [item["guess"] for item in ITEMS]
    assert len(server.bodies) == 3 + 20
    assert server.bodies[-1]["max_completion_tokens"] == 1024


def test_equal_prompts_share_a_request_but_a_rerun_and_each_seed_make_their_own(project, serve):
    server = serve(echo)
    judge = endpoint(server, prompt="{{ guess }}", perturbations=["temperature"])
    project.collector(judge=judge).collect(["temperature", "rerun"])
    assert sorted(body["temperature"] for body in server.bodies) == [0] * (5 + 20) + [0.7] * 60
    assert len({body["seed"] for body in server.bodies if body["temperature"]}) == 60


def test_images_are_sent_in_their_places_shrunk_and_without_metadata(project, serve):
    exif = PIL.Image.Exif()
    exif[0x010F] = "a private note"
    PIL.Image.new("RGB", (40, 20), "red").save(project.path / "f.jpg", exif=exif, comment="a private note")
    project.rows("items.jsonl", [ITEMS[0] | {"frame": "f.jpg"}])
    server = serve(lambda body: completion("1"))
    judge = endpoint(server, prompt="Look: {{ frame }} Well?", image_size=10)
    project.observe(judge=judge, dataset={"images": "frame"})
    before, image, after = prompt(server.bodies[0])
    kind, _, encoded = image["image_url"]["url"].partition(",")
    assert (before["text"], kind, after["text"]) == ("Look: ", "data:image/jpeg;base64", " Well?")
    assert PIL.Image.open(io.BytesIO(data := base64.b64decode(encoded))).size == (10, 5)
    assert b"private" not in data
