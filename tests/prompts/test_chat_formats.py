"""What a function gets to hand to a chat client."""

import base64
import io

import PIL.Image
import pytest

RED, BLUE = (255, 0, 0), (0, 0, 255)


@pytest.fixture
def ask(workbench):
    for name, colour in (("red", RED), ("blue", BLUE)):
        PIL.Image.new("RGB", (8, 8), colour).save(workbench.path / f"{name}.png")
    workbench.rows("items.jsonl", [{"id": "x", "gold": 1, "left": "red.png", "right": "blue.png", "word": "Stop"}])

    def request(images=("left", "right"), **judge):
        collector = workbench.collector(judge=judge, dataset={"images": list(images)})
        ((_, (only,)),) = collector.batches(["anchor"])
        return only

    return request


def colour_of(data):
    return PIL.Image.open(io.BytesIO(base64.b64decode(data))).getpixel((0, 0))


def test_openais_form_has_each_image_in_its_place(ask):
    system, user = ask(system="Be fair.", prompt="See {{ left }} and {{ right }}").messages
    assert system == {"role": "system", "content": "Be fair."}
    assert [block.get("text") for block in user["content"]] == ["See ", None, " and ", None]
    urls = [block["image_url"]["url"] for block in user["content"] if block["type"] == "image_url"]
    assert [colour_of(url.removeprefix("data:image/png;base64,")) for url in urls] == [RED, BLUE]


def test_anthropics_form_has_the_system_text_apart_and_no_blank_block(ask):
    arguments = ask(system="Be fair.", prompt="{{ left }}\n{{ right }}{{ word }}?").anthropic_arguments
    (user,) = arguments["messages"]
    *images, text = user["content"]
    assert (arguments["system"], user["role"], text) == ("Be fair.", "user", {"type": "text", "text": "Stop?"})
    assert {(one["type"], one["source"]["type"], one["source"]["media_type"]) for one in images} == {
        ("image", "base64", "image/png")
    }
    assert [colour_of(one["source"]["data"]) for one in images] == [RED, BLUE]


def test_a_turn_without_images_is_plain_text(ask):
    request = ask(images=(), prompt="{{ word }}?")
    assert request.messages == [{"role": "user", "content": "Stop?"}]
    assert request.anthropic_arguments == {"messages": request.messages}
