import hashlib
import json
import sys

import av
import numpy as np
import PIL.Image
import pytest

from judgetests.base.errors import DataError
from judgetests.data.video import Video, container, decoding
from judgetests.data.video.timeline import Sampling
from tests.data.videos import (
    CODECS,
    copy_packets,
    counting,
    position_of,
    set_display_matrix,
    write_hdr_video,
    write_video,
)


@pytest.fixture
def frames(workbench):
    def frames(path, **keys):
        workbench.rows("items.jsonl", [{"id": "a", "gold": 1, "clip": path.name}])
        return workbench.collector(dataset={"images": "clip", **keys}).items[0].fields["clip"]

    return frames


@pytest.mark.parametrize("suffix", CODECS)
@pytest.mark.parametrize(
    ("total", "count", "positions"),
    [(21, 5, [0, 5, 10, 15, 20]), (21, 1, [10]), (3, 5, [0, 1, 2]), (22, None, [0, 3, 6, 9, 12, 15, 18, 21])],
)
def test_frames_are_evenly_spaced(workbench, frames, suffix, total, count, positions):
    taken = frames(write_video(workbench.path / f"v{suffix}", counting(total)), frames=count)
    assert [position_of(frame.pixels()) for frame in taken] == positions
    assert taken[-1].name == f"v{suffix}, frame {positions[-1] + 1}"


def test_a_video_is_decoded_once_until_it_changes(workbench, frames, monkeypatch):
    path, decode, decoded = write_video(workbench.path / "v.mp4", counting(9)), decoding.decode_all, []
    monkeypatch.setattr(decoding, "decode_all", lambda *arguments: decoded.append(1) or decode(*arguments))
    first = frames(path)
    assert (frames(path), len(decoded)) == (first, 1)
    first[0].path.write_bytes(b"")
    assert (frames(path), len(decoded)) == (first, 2)
    write_video(path, counting(9)[::-1])
    assert position_of(frames(path)[0].pixels()) == 8


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".avi"])
def test_metadata_need_not_be_utf8(workbench, frames, suffix):
    path = write_video(workbench.path / f"v{suffix}", counting(3), title="cafe au lait")
    assert b"cafe au" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"cafe au", "café au".encode("cp1252")))
    assert [position_of(frame.pixels()) for frame in frames(path)] == [0, 1, 2]


TURNS = [(1, 0, 0, 1), (0, 1, -1, 0), (-1, 0, 0, -1), (0, -1, 1, 0)]
MIRRORS = [(-1, 0, 0, 1), (1, 0, 0, -1), (0, 1, 1, 0), (0, -1, -1, 0)]
GREY_BY_CORNER = {(-1, -1): 240, (1, -1): 160, (-1, 1): 80, (1, 1): 0}


def write_corners(path, matrix):
    greys = np.reshape(list(GREY_BY_CORNER.values()), (2, 2, 1))
    return set_display_matrix(write_video(path, [greys.repeat(24, axis=0).repeat(32, axis=1)]), *matrix)


@pytest.mark.parametrize("matrix", TURNS + MIRRORS, ids=str)
def test_a_video_is_turned_and_mirrored_as_its_matrix_says(workbench, frames, matrix):
    picture, (a, b, c, d) = frames(write_corners(workbench.path / "v.mp4", matrix))[0].pixels(), matrix
    assert picture.size == ((64, 48) if a else (48, 64))
    for (x, y), grey in GREY_BY_CORNER.items():
        place = picture.width // 2 + 12 * (a * x + c * y), picture.height // 2 + 12 * (b * x + d * y)
        assert picture.getpixel(place)[0] == pytest.approx(grey, abs=6)


def pq(nits):
    """SMPTE ST 2084."""
    power = (np.asarray(nits) / 10_000) ** (2610 / 16384)
    return ((3424 / 4096 + 2413 / 128 * power) / (1 + 2392 / 128 * power)) ** (2523 / 32)


# ITU-R BT.2408 puts white at 203 nits, or 75% of HLG, and a grey card at 26 nits, or 38%. In sRGB, 26 / 203 is 100.
@pytest.mark.parametrize(
    ("transfer", "signals"), [("smpte2084", pq([0, 26, 203, 1000])), ("arib-std-b67", [0, 0.38, 0.75, 1])]
)
def test_hdr_white_is_white(workbench, frames, transfer, signals):
    path = write_hdr_video(workbench.path / "v.mp4", [[signal] * 3 for signal in signals], transfer)
    greys = np.asarray(frames(path)[0].pixels(), int)[16, 16::32]
    assert greys == pytest.approx(np.repeat([[0], [100], [255], [255]], 3, axis=1), abs=5)


def test_hdr_colours_are_brought_to_srgb(workbench, frames):
    bt709_to_bt2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]])
    colours = np.array([[190, 90, 70], [80, 160, 90], [80, 100, 190]])
    nits = 203 * ((colours / 255 + 0.055) / 1.055) ** 2.4 @ bt709_to_bt2020.T
    path = write_hdr_video(workbench.path / "v.mp4", pq(nits), "smpte2084")
    # The ffmpeg program is itself up to 9 away from this arithmetic.
    assert np.asarray(frames(path)[0].pixels(), int)[16, 16::32] == pytest.approx(colours, abs=12)


@pytest.mark.parametrize(
    ("write", "is_corrected"),
    [
        (lambda path: write_corners(path, TURNS[0]), False),
        (lambda path: write_corners(path, TURNS[1]), False),
        (lambda path: write_corners(path, MIRRORS[0]), True),
        (lambda path: write_hdr_video(path, [[0.75] * 3], "arib-std-b67"), True),
    ],
    ids=["plain", "turned", "mirrored", "HDR"],
)
def test_only_corrected_frames_lose_the_identity_that_stored_replies_know(workbench, write, is_corrected):
    path, cache = write(workbench.path / "v.mp4"), workbench.path / "frames"
    content = hashlib.sha256(path.read_bytes()).hexdigest()
    known_identity = hashlib.sha256(json.dumps([content, 0]).encode()).hexdigest()
    workbench.write(f"frames/{content[:32]}-1-1.json", "[0]")
    PIL.Image.new("RGB", (1, 1)).save(cache / f"{content[:32]}-1-frame-0.jpg")
    (decoded,), (cached,) = (Video(path, cache).frames(Sampling(1)) for _ in range(2))
    assert (decoded.sha256 != known_identity, cached.sha256) == (is_corrected, decoded.sha256)
    assert decoded.pixels().size != (1, 1)


def cut_open_gop(path, bframes=3, pyramid="normal", without=()):
    """From the second key frame, which is frame 12 of 48."""
    x264 = f"open-gop=1:repeat-headers=1:keyint=12:scenecut=0:b-adapt=0:bframes={bframes}:b-pyramid={pyramid}"
    source = write_video(path.with_name("whole.mp4"), [5 * position for position in range(48)], x264=x264, noise=3)

    def choose(packets):
        start = [index for index, packet in enumerate(packets) if packet.is_keyframe][1]
        return [packet for index, packet in enumerate(packets[start:]) if index not in without]

    return copy_packets(source, path, choose)


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".ts"])
@pytest.mark.parametrize(("bframes", "pyramid"), [(3, "normal"), (4, "normal"), (2, "none")])
def test_an_open_gop_clip_that_was_cut_starts_at_its_key_frame(workbench, frames, suffix, bframes, pyramid):
    taken = frames(cut_open_gop(workbench.path / f"v{suffix}", bframes, pyramid), frames=100)
    assert [np.mean(frame.pixels()) for frame in taken] == pytest.approx(range(60, 240, 5), abs=2.4)


def test_a_cut_clip_that_lacks_a_later_key_frame_is_damaged(workbench, frames):
    with pytest.raises(DataError, match="a damaged one"):
        frames(cut_open_gop(workbench.path / "v.mkv", without=[24]))


@pytest.mark.parametrize("suffix", [".mp4", ".mov", ".mkv", ".webm", ".ts", ".mpg"])
@pytest.mark.parametrize("start_seconds", [3600, 95_443])  # MPEG's clock of 33 bits runs over at 95,443.7.
def test_a_videos_clock_may_start_at_any_time(workbench, frames, suffix, start_seconds):
    path = write_video(workbench.path / f"v{suffix}", counting(25), rate=25, start_seconds=start_seconds)
    assert [position_of(frame.pixels()) for frame in frames(path, frames=3)] == [0, 12, 24]


def test_a_late_clock_hides_neither_length_nor_damage(workbench, frames):
    with pytest.raises(DataError, match="over the limit of 10 minutes"):
        frames(write_video(workbench.path / "long.mkv", [0] * 602, rate=1, start_seconds=3600))
    path = write_video(workbench.path / "v.mkv", counting(25), noise=60, start_seconds=3600)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(DataError, match=r"a damaged one: it stops at \d\.\d s of 2\.5"):
        frames(path)


def scrambled(data):
    middle = len(data) // 2
    return data[:middle] + bytes(range(256)) * 20 + data[middle + 5120 :]


@pytest.mark.parametrize(
    ("suffix", "options"), [(".mp4", {}), (".mp4", {"movflags": "faststart"}), (".mkv", {}), (".avi", {})]
)
@pytest.mark.parametrize(
    "damage",
    [lambda data: data[: len(data) // 2], scrambled, lambda data: b"", lambda data: b"#EXTM3U\n#EXTINF:1,\nx.ts"],
)
def test_a_damaged_video_is_a_clear_error(workbench, frames, suffix, options, damage):
    path = write_video(workbench.path / f"v{suffix}", counting(25), noise=60, size=(160, 120), options=options)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(DataError, match=rf"line 1: item 'a': the image in clip: v\{suffix}: not a video, or a damaged"):
        frames(path)


@pytest.mark.parametrize("suffix", [".mkv", ".avi"])
def test_a_stretch_that_the_container_passes_over_is_damage_too(workbench, frames, suffix):
    path = write_video(workbench.path / f"v{suffix}", [100] * 60, noise=60, size=(160, 120))
    data = path.read_bytes()
    with av.open(str(path)) as file:
        start, end = [packet.pos - 8 for packet in file.demux() if packet.size][12:37:24]
    path.write_bytes(data[:start] + bytes(end - start) + data[end:])
    with pytest.raises(DataError, match="a damaged one"):
        frames(path)


def test_an_oversized_video_is_a_clear_error(workbench, frames, monkeypatch):
    with pytest.raises(DataError, match="over the limit of 10 minutes"):
        frames(write_video(workbench.path / "long.mp4", [0] * 602, rate=1))
    with (huge := workbench.path / "huge.mp4").open("wb") as file:
        file.truncate(1025 << 20)
    with pytest.raises(DataError, match="over the limit of 1024 MB"):
        frames(huge)
    monkeypatch.setattr(container, "MOST_MEGAPIXELS", 1)
    with pytest.raises(DataError, match="over the limit of 1 megapixels"):
        frames(write_video(workbench.path / "wide.mp4", [0], size=(1600, 900)))


def test_an_unknown_codec_is_a_clear_error(workbench, frames):
    path = write_video(workbench.path / "v.avi", counting(2))
    path.write_bytes(path.read_bytes().replace(b"FMP4", b"ZZZZ"))
    with pytest.raises(DataError, match=r"v\.avi: PyAV has no decoder"):
        frames(path)


def test_without_pyav_the_error_names_the_extra(workbench, frames, monkeypatch):
    path = write_video(workbench.path / "v.mp4", counting(2))
    monkeypatch.setitem(sys.modules, "av", None)
    with pytest.raises(DataError, match=r"judgetests\[video\]"):
        frames(path)
