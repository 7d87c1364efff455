import struct
import sys

import av
import pytest

from judgetests.base.errors import DataError
from judgetests.data import video
from tests.videos import CODECS, counting, position_of, write_video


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
    path, decode, decoded = write_video(workbench.path / "v.mp4", counting(9)), video._decode, []
    monkeypatch.setattr(video, "_decode", lambda *arguments: decoded.append(1) or decode(*arguments))
    first = frames(path)
    assert (frames(path), len(decoded)) == (first, 1)
    first[0].path.write_bytes(b"")
    assert (frames(path), len(decoded)) == (first, 2)
    write_video(path, counting(9)[::-1])
    assert position_of(frames(path)[0].pixels()) == 8


def test_a_phones_video_is_turned_upright(workbench, frames):
    path = write_video(workbench.path / "v.mp4", [[[[255]] * 32 + [[0]] * 32]] * 2)  # White on the left.
    data, one = path.read_bytes(), 1 << 16
    identity, clockwise = (
        struct.pack(">9i", *matrix, 0, 0, 0, 1 << 30) for matrix in ((one, 0, 0, 0, one), (0, one, 0, -one, 0))
    )
    before, _, after = data.rpartition(identity)
    path.write_bytes(before + clockwise + after)
    picture = frames(path)[0].pixels()
    assert (picture.size, picture.getpixel((24, 4))[0] > 200, picture.getpixel((24, 60))[0] < 50) == (
        (48, 64),
        True,
        True,
    )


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
    monkeypatch.setattr(video, "MOST_MEGAPIXELS", 1)
    with pytest.raises(DataError, match="over the limit of 1 megapixels"):
        frames(write_video(workbench.path / "wide.mp4", [0], size=(1600, 900)))


def test_without_pyav_the_error_names_the_extra(workbench, frames, monkeypatch):
    path = write_video(workbench.path / "v.mp4", counting(2))
    monkeypatch.setitem(sys.modules, "av", None)
    with pytest.raises(DataError, match=r"judgetests\[video\]"):
        frames(path)
