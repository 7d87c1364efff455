import hashlib
import struct
import zlib

import av
import numpy as np
import PIL.Image
import pytest

from judgetests.base.errors import DataError, SuiteError
from judgetests.data.datasets import load_dataset
from judgetests.data.images import Image
from judgetests.prompts.templates import render
from judgetests.suite.dataset_spec import DatasetSpec
from judgetests.tasks.scale import Scale
from judgetests.tasks.score import Score

BLACK, GREY, WHITE, RED = (0, 0, 0), (128, 128, 128), (255, 255, 255), (255, 0, 0)


@pytest.fixture
def shown(tmp_path):
    def shown(name, picture=None, frames=None, **options):
        if picture is not None:
            picture.save(tmp_path / name, **options)
        (tmp_path / "d.csv").write_text(f"id,gold,picture\na,1,{name}\n")
        spec = DatasetSpec(path=tmp_path / "d.csv", images="picture", frames=frames)
        return load_dataset(spec, Score(Scale.of_labels([1, 2])))[0].fields["picture"]

    return shown


def row(image):
    return [tuple(pixel) for pixel in np.asarray(image.pixels())[0].tolist()]


def strip(mode, *pixels):
    picture = PIL.Image.new(mode, (len(pixels), 1))
    picture.putdata(pixels)
    return picture


def palette(*indices):
    picture = strip("P", *indices)
    picture.putpalette([*BLACK, *BLACK, *WHITE])
    return picture


def has_the_hash_of_its_file(image):
    """As release 0.1.0 wrote every image into item hashes and store keys."""
    return str(image) == f"Image(sha256='{hashlib.sha256(image.path.read_bytes()).hexdigest()}')"


@pytest.mark.parametrize(
    ("name", "kind", "samples"),
    [
        ("16.png", "<u2", [0, 13107, 65535]),
        ("16.tif", "<u2", [0, 13107, 65535]),
        ("big-endian.tif", ">u2", [0, 13107, 65535]),
        ("10-in-16.png", "<u2", [0, 205, 1023]),
        ("12-in-16.png", "<u2", [0, 819, 4095]),
        ("14-in-16.png", "<u2", [0, 3277, 16383]),
        ("8-in-16.png", "<u2", [0, 40, 200]),
        ("dim.png", "<u2", [0, 5140, 25700]),
        ("negative.tif", "<i4", [-1000, -800, 0]),
        ("32.tif", "<i4", [0, 200_000, 1_000_000]),
        ("signed.tif", "<i4", [-1000, -600, 1000]),
        ("unit.tif", "<f4", [0, 0.2, 1]),
        ("depth.tif", "<f4", [0, 16.1, 80.5]),
    ],
)
def test_deep_images_keep_their_greys(shown, name, kind, samples):
    (image,) = shown(name, PIL.Image.fromarray(np.array([samples], kind)))
    assert row(image) == [BLACK, (51, 51, 51), WHITE]
    assert not has_the_hash_of_its_file(image)


def test_samples_that_are_not_finite_do_not_set_the_scale(shown):
    (image,) = shown("gaps.tif", PIL.Image.fromarray(np.array([[np.nan, 0.2, 1, np.inf]], "<f4")))
    assert row(image) == [BLACK, (51, 51, 51), WHITE, WHITE]


def in_deep_colour(path, samples, form, **options):
    """Pillow cannot write these, so FFmpeg does."""
    codec = av.CodecContext.create({".png": "png", ".tif": "tiff"}[path.suffix], "w")
    codec.width, codec.height, codec.pix_fmt, codec.options = len(samples), 1, form, options
    frame = av.VideoFrame.from_ndarray(np.array([samples], np.uint16), format=form)
    path.write_bytes(b"".join(map(bytes, [*codec.encode(frame), *codec.encode(None)])))


@pytest.mark.parametrize("white", [1023, 4095, 16383, 65535])
@pytest.mark.parametrize(
    ("name", "form", "options"),
    [
        ("i.png", "rgb48be", {}),
        ("i.png", "rgba64be", {}),
        ("i.tif", "rgb48le", {"compression_algo": "raw"}),
        ("i.tif", "rgb48le", {"compression_algo": "lzw"}),
    ],
)
def test_a_cameras_colours_in_a_16_bit_file_are_not_dark(shown, tmp_path, name, form, options, white):
    opaque = [65535] * ("a" in form)
    in_deep_colour(tmp_path / name, [[white, 0, round(white / 5), *opaque], [0, white, 0, *opaque]], form, **options)
    (image,) = shown(name)
    assert row(image) == [(255, 0, 51), (0, 255, 0)]
    assert has_the_hash_of_its_file(image) == (white == 65535)


@pytest.mark.parametrize("white", [1023, 4095, 16383, 65535])
def test_a_cameras_greys_beside_an_alpha_channel_are_not_dark(shown, tmp_path, white):
    samples = struct.pack(">6H", 0, 65535, round(white / 5), 65535, white, 65535)
    chunks = [b"IHDR" + struct.pack(">2I5B", 3, 1, 16, 4, 0, 0, 0), b"IDAT" + zlib.compress(b"\0" + samples), b"IEND"]
    framed = (struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks)
    (tmp_path / "i.png").write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(framed))
    (image,) = shown("i.png")
    assert row(image) == [BLACK, (51, 51, 51), WHITE]
    assert has_the_hash_of_its_file(image) == (white == 65535)


def test_the_pages_of_a_deep_file_share_one_scale(shown):
    bright, dim = (PIL.Image.fromarray(np.array([[sample]], np.uint16)) for sample in (25700, 5140))
    pages = shown("d.tif", bright, save_all=True, append_images=[dim])
    assert [row(page) for page in pages] == [[WHITE], [(51, 51, 51)]]


def test_8_bit_frames_and_transparencies_keep_the_hashes_that_were_released(shown):
    (transparent,) = shown("i.png", strip("RGBA", (*BLACK, 255), (*BLACK, 0)))
    for position, image in [(0, transparent), *enumerate(shown("a.gif", **animation(2)))]:
        released = f'["{hashlib.sha256(image.path.read_bytes()).hexdigest()}", {position}, [0.0, 1, 255]]'
        assert image.sha256 == hashlib.sha256(released.encode()).hexdigest()


@pytest.mark.parametrize(
    ("name", "picture", "options", "expected"),
    [
        ("i.png", strip("RGBA", (*BLACK, 255), (*BLACK, 0)), {}, [BLACK, WHITE]),
        ("i.webp", strip("RGBA", (*BLACK, 255), (*BLACK, 0)), {"lossless": True}, [BLACK, WHITE]),
        ("i.tif", strip("RGBA", (*BLACK, 255), (*BLACK, 0)), {}, [BLACK, WHITE]),
        ("i.png", strip("RGBA", (*WHITE, 255), (*WHITE, 0)), {}, [WHITE, BLACK]),
        ("i.png", strip("RGBA", (*WHITE, 255), (*RED, 0), (*BLACK, 255)), {}, [WHITE, GREY, BLACK]),
        ("i.png", strip("RGBA", (*RED, 51)), {}, [(255, 204, 204)]),
        ("i.png", strip("RGBA", (*WHITE, 255), (*RED, 255), (*RED, 0)), {}, [WHITE, RED, WHITE]),
        ("i.png", strip("LA", (0, 255), (0, 0)), {}, [BLACK, WHITE]),
        ("i.png", strip("LA", (255, 255), (255, 0)), {}, [WHITE, BLACK]),
        ("i.png", palette(1, 0), {"transparency": 0}, [BLACK, WHITE]),
        ("i.png", palette(1, 0), {"transparency": bytes([51, 255, 255])}, [BLACK, (204, 204, 204)]),
        ("i.gif", palette(1, 0), {"transparency": 0, "optimize": False}, [BLACK, WHITE]),
        ("i.png", strip("RGB", BLACK, (1, 1, 1)), {"transparency": (1, 1, 1)}, [BLACK, WHITE]),
        ("i.png", strip("L", 255, 254), {"transparency": 254}, [WHITE, BLACK]),
        ("i.png", strip("I;16", 65535, 65000), {"transparency": 65000}, [WHITE, BLACK]),
    ],
)
def test_ink_on_a_transparent_ground_stays_visible(shown, name, picture, options, expected):
    (image,) = shown(name, picture, **options)
    assert row(image) == expected
    assert not has_the_hash_of_its_file(image)


@pytest.mark.parametrize(
    ("name", "picture", "options"),
    [
        ("i.png", strip("RGB", RED, BLACK), {}),
        ("i.jpg", strip("CMYK", (0, 0, 0, 0)), {}),
        ("i.gif", palette(1, 2), {}),
        ("i.png", strip("1", 0, 1), {}),
        ("opaque.png", strip("RGBA", (*RED, 255), (*WHITE, 255)), {}),
        ("white-beneath.png", strip("RGBA", (*RED, 255), (*WHITE, 0)), {}),
        ("8-in-16.png", strip("I;16", 0, 255), {}),
        ("black-in-16.png", strip("I;16", 0, 0), {}),
        ("camera.jpg", strip("RGB", RED), {"format": "MPO", "save_all": True, "append_images": [strip("RGB", BLACK)]}),
    ],
)
def test_an_image_that_needs_no_change_keeps_its_stored_replies(shown, name, picture, options):
    (image,) = shown(name, picture, **options)
    assert has_the_hash_of_its_file(image)
    assert image.pixels().tobytes() == PIL.Image.open(image.path).convert("RGB").tobytes()


@pytest.mark.parametrize(
    ("bits", "colour_type", "samples", "transparent"),
    [(2, 0, "10", "0001"), (4, 0, "01", "0001"), (16, 2, "0000" * 3 + "1234" * 3, "1234" * 3)],
)
def test_a_transparent_colour_is_found_at_any_depth(shown, tmp_path, bits, colour_type, samples, transparent):
    chunks = [
        b"IHDR" + struct.pack(">IIBBBBB", 2, 1, bits, colour_type, 0, 0, 0),
        b"tRNS" + bytes.fromhex(transparent),
        b"IDAT" + zlib.compress(bytes.fromhex("00" + samples)),
        b"IEND",
    ]
    framed = (struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks)
    (tmp_path / "i.png").write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(framed))
    assert row(shown("i.png")[0]) == [BLACK, WHITE]


def animation(length):
    first, *rest = (strip("RGB", (n % 256, n // 256, 0)) for n in range(length))
    return {"picture": first, "save_all": True, "append_images": rest, "lossless": True}


@pytest.mark.parametrize("name", ["a.gif", "a.png", "a.webp", "a.tif", "folder"])
@pytest.mark.parametrize(("frames", "taken"), [(None, range(9)), (3, [0, 4, 8]), (1, [4]), (20, range(9))])
def test_animations_pages_and_folders_give_their_frames(shown, tmp_path, name, frames, taken):
    (tmp_path / "folder").mkdir()
    for n in range(9):
        strip("RGB", (n, 0, 0)).save(tmp_path / f"folder/{5 * n}.png")
    images = shown(name, frames=frames, **({} if name == "folder" else animation(9)))
    assert [row(image) for image in render("{{ clip }}", {"clip": images})] == [[(n, 0, 0)] for n in taken]


def test_previews_are_not_frames(shown):
    images = shown("a.png", default_image=True, **animation(3))
    assert [row(image) for image in images] == [[(1, 0, 0)], [(2, 0, 0)]]


def test_frames_are_never_dropped_unasked(shown, tmp_path, project):
    with pytest.raises(DataError, match=r"line 2: .*long.tif: 257 frames is over the limit of 256.*frames: 8"):
        shown("long.tif", **animation(257))
    assert [image.name for image in shown("long.tif", frames=2)] == ["long.tif, frame 1", "long.tif, frame 257"]
    with pytest.raises(DataError, match="257 frames, where one picture is needed"):
        Image.read(tmp_path / "long.tif")
    with pytest.raises(SuiteError, match=r"datasets.d.frames: name the columns .* under 'images'"):
        project.evaluation(dataset={"frames": 3})


def test_a_cut_off_animation_is_an_error(shown, tmp_path):
    shown("a.png", **animation(9))
    (tmp_path / "a.png").write_bytes((tmp_path / "a.png").read_bytes()[:-150])
    with pytest.raises(DataError, match=r"a.png: the image is damaged"):
        [image.pixels() for image in shown("a.png")]


def test_a_gif_that_is_cut_anywhere_does_not_just_lose_frames(shown, tmp_path):
    shown("a.gif", **animation(4))
    whole = (tmp_path / "a.gif").read_bytes()
    for length in range(len(whole) - 1):
        (tmp_path / "a.gif").write_bytes(whole[:length])
        with pytest.raises(DataError, match=r"a.gif: (the image is damaged|not an image)"):
            [image.pixels() for image in shown("a.gif")]
