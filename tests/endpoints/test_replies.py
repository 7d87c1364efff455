import base64
import io
import math

import PIL.Image
import pytest

from benchmarks.stub_server import Response, completion
from judgetests.errors import JudgeError
from tests.endpoints.served import echo, endpoint, prompt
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
        trial = project.gate(judge=endpoint(serve(lambda body: response), **keys), **suite or {}).trial
        return trial.read(trial.items[:1], ["anchor"])["anchor"][0][0]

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


def test_every_sampling_setting_is_sent(project, serve):
    server = serve(echo)
    project.gate(judge=endpoint(server, system="Be fair.", options={"min_p": None, "user": "ci"})).trial.observe()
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
    assert project.gate(judge=endpoint(server)).trial.observe().anchor.tolist() == [item["guess"] for item in ITEMS]
    assert len(server.bodies) == 3 + 20
    assert server.bodies[-1]["max_completion_tokens"] == 1024


def test_equal_prompts_share_a_request_but_a_rerun_and_each_seed_make_their_own(project, serve):
    server = serve(echo)
    judge = endpoint(server, prompt="{{ guess }}", perturbations=["temperature"])
    project.gate(judge=judge).trial.observe(["temperature", "rerun"])
    assert sorted(body["temperature"] for body in server.bodies) == [0] * (5 + 20) + [0.7] * 60
    assert len({body["seed"] for body in server.bodies if body["temperature"]}) == 60


def test_images_are_sent_in_their_places_shrunk_and_without_metadata(project, serve):
    exif = PIL.Image.Exif()
    exif[0x010F] = "a private note"
    PIL.Image.new("RGB", (40, 20), "red").save(project.path / "f.jpg", exif=exif, comment="a private note")
    project.rows("items.jsonl", [ITEMS[0] | {"frame": "f.jpg"}])
    server = serve(lambda body: completion("1"))
    judge = endpoint(server, prompt="Look: {{ frame }} Well?", image_size=10)
    project.gate(judge=judge, dataset={"images": "frame"}).trial.observe()
    before, image, after = prompt(server.bodies[0])
    kind, _, encoded = image["image_url"]["url"].partition(",")
    assert (before["text"], kind, after["text"]) == ("Look: ", "data:image/jpeg;base64", " Well?")
    assert PIL.Image.open(io.BytesIO(data := base64.b64decode(encoded))).size == (10, 5)
    assert b"private" not in data
