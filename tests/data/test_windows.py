"""Windows of a recording. Each frame of the synthetic videos shows the time that it was given."""

from bisect import bisect_left
from contextlib import nullcontext
from datetime import timedelta
from itertools import accumulate, takewhile
from random import Random

import av
import PIL.Image
import pytest

from benchmarks.synthetic_drive import time_shown, write_drive
from judgetests.base.errors import DataError, SuiteError
from judgetests.data import video
from judgetests.data.datasets import load_dataset
from judgetests.data.video import decoding
from judgetests.suite.dataset_spec import DatasetSpec
from judgetests.tasks.scale import UNIT
from judgetests.tasks.score import Score
from tests.data.videos import copy_packets

STEADY = range(0, 30_000, 50)
B_FRAMES = "b-adapt=0:bframes=3:keyint=25:scenecut=0"
X265 = "log-level=none:keyint=25:scenecut=0"
WINDOW = {"start": "t0", "end": "t1"}


def uneven(end, longest_step):
    random = Random(0)
    steps = iter(lambda: random.choice([33, 40, 100, longest_step]), None)
    return list(takewhile(end.__gt__, accumulate(steps, initial=0)))


@pytest.fixture
def take(workbench):
    """Each window's frames."""

    def take(path, *windows, **keys):
        rows = [
            {"id": f"{n:03}", "gold": 1, "clip": path.name, "t0": start, "t1": end}
            for n, (start, end) in enumerate(windows)
        ]
        workbench.rows("items.jsonl", rows)
        items = workbench.collector(dataset={"images": "clip", "window": WINDOW, **keys}).items
        return [item.fields["clip"] for item in items]

    return take


def times(frames):
    shown = [time_shown(frame.pixels()) for frame in frames]
    assert [frame.time for frame in frames] == pytest.approx(shown, abs=0.001)
    return shown


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        *(
            (f"v{suffix}", {"options": {"x264-params": B_FRAMES}})
            for suffix in (".mp4", ".mkv", ".ts", ".avi", ".h264")
        ),
        *((f"v{suffix}", {"options": {"x264-params": f"{B_FRAMES}:open-gop=1"}}) for suffix in (".mp4", ".ts")),
        *((f"v{suffix}", {"options": {"x264-params": "keyint=2"}}) for suffix in (".mp4", ".ts")),
        *(
            (f"v{suffix}", {"codec": "libx265", "options": {"x265-params": X265}})
            for suffix in (".mp4", ".mkv", ".ts", ".hevc")
        ),
        ("v.webm", {"codec": "libvpx", "options": {"g": "25"}}),
        *((f"v{suffix}", {"codec": "mpeg2video", "rate": 60, "options": {"bf": "2"}}) for suffix in (".ts", ".mpg")),
        ("v.mkv", {"options": {"x264-params": B_FRAMES}, "clock_start": 3_600_000}),
        ("v.ts", {"options": {"x264-params": B_FRAMES}, "clock_start": 95_433_000}),  # MPEG's clock runs over.
    ],
    ids=str,
)
def test_each_window_gets_its_own_frames(workbench, take, name, settings):
    steps = [round(n * 1000 / 60) for n in range(1800)] if settings.get("rate") else STEADY
    path = write_drive(workbench.path / name, steps, **settings)
    windows = [(21, 25), (0, 1), (1.1, 1.3), (10.2, 12.2), (11, 13), (27.9, 29.9)]
    expected = [[21, 23, 25], [0, 0.5, 1], [1.1, 1.2, 1.3], [10.2, 11.2, 12.2], [11, 12, 13], [27.9, 28.9, 29.9]]
    assert [times(frames) for frames in take(path, *windows, frames=3)] == expected


@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
def test_in_an_hour_at_a_variable_rate_each_frame_is_the_nearest_to_its_place(workbench, take, suffix):
    steps = uneven(3_600_000, 2000)
    path = write_drive(workbench.path / f"v{suffix}", steps, options={"x264-params": B_FRAMES, "preset": "veryfast"})
    starts = Random(1).sample(range(3590), 40)
    for start, frames in zip(starts, take(path, *((start, start + 4) for start in starts), frames=5), strict=True):
        inside = [
            step / 1000 for step in steps[bisect_left(steps, start * 1000 - 1) :][:200] if step <= start * 1000 + 4001
        ]
        nearest = {min(inside, key=lambda time: abs(time - place)) for place in range(start, start + 5)}
        assert times(frames) == sorted(nearest)


def test_a_window_within_one_long_frame_gets_that_frame(workbench, take):
    path = write_drive(workbench.path / "v.mp4", [*range(0, 1000, 50), 9000, 9050])
    assert times(take(path, (1.2, 7))[0]) == [0.95]
    with pytest.raises(DataError, match=r"the window is 3 to 7 s, and the video has no frame after 0\.95 s"):
        take(path, (3, 7))


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"fps": 2}, [10, 10.5, 11, 11.5]),
        ({"fps": 0.1}, [10]),
        ({"frames": 1}, [11]),
        ({}, [10, 10.3, 10.55, 10.85, 11.15, 11.45, 11.7, 12]),
        ({"frames": 1000}, [n / 20 for n in range(200, 241)]),
    ],
)
def test_how_many_frames_a_window_gives(workbench, take, keys, expected):
    assert times(take(write_drive(workbench.path / "v.mp4", STEADY), (10, 12), **keys)[0]) == expected


@pytest.mark.parametrize("name", ["v.mp4", "v.avi", "v.h264"])
@pytest.mark.parametrize(("keys", "expected"), [({"fps": 1}, [0, 1, 2]), ({"frames": 2}, [0, 2.95])])
def test_the_frames_of_a_whole_video_have_their_times(workbench, take, name, keys, expected):
    path = write_drive(workbench.path / name, range(0, 3000, 50), options={"x264-params": B_FRAMES})
    assert times(take(path, (None, None), window=None, **keys)[0]) == expected


def test_a_frame_is_the_same_item_in_a_window_as_in_the_whole(workbench, take):
    path = write_drive(workbench.path / "v.mp4", range(0, 1050, 50))
    assert take(path, (0, 1), frames=3) == take(path, (0, 1), frames=3, window=None)


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".ts"])
def test_a_clip_that_was_cut_counts_from_its_first_frame(workbench, take, suffix):
    whole = write_drive(
        workbench.path / "w.mp4", STEADY, options={"x264-params": f"{B_FRAMES}:open-gop=1:repeat-headers=1:keyint=20"}
    )

    def from_the_second_key_frame(packets):
        return packets[[at for at, packet in enumerate(packets) if packet.is_keyframe][1] :]

    (frames,) = take(copy_packets(whole, workbench.path / f"v{suffix}", from_the_second_key_frame), (5, 6), frames=2)
    assert [(frame.time, time_shown(frame.pixels())) for frame in frames] == [(5, 6), (6, 7)]


def test_a_raw_stream_with_no_rate_is_never_given_ffmpegs_guess(workbench, take):
    options = {"x265-params": f"{X265}:vui-timing-info=0"}
    path = write_drive(workbench.path / "video.hevc", range(0, 5000, 50), codec="libx265", options=options)
    (untimed,) = take(path, (0, 1), window=None, frames=2)
    assert [(frame.time, time_shown(frame.pixels())) for frame in untimed] == [(None, 0), (None, 4.95)]
    with pytest.raises(DataError, match=r"line 1: .*does not state its frame rate.*stream_fps: 20"):
        take(path, (2, 3))
    assert times(take(path, (2, 3), frames=2, stream_fps=20)[0]) == [2, 3]


def test_recordings_that_were_joined_have_no_windows(workbench, take):
    path = write_drive(workbench.path / "v.ts", range(0, 3000, 50))
    path.write_bytes(path.read_bytes() * 2)
    with pytest.raises(DataError, match=r"clock jumps back|a damaged one"):
        take(path, (1, 2))


@pytest.mark.parametrize(("name", "most_decoded"), [("v.mp4", 4 * 46), ("v.h264", 600)])
def test_windows_are_decoded_in_one_pass_and_once(workbench, take, monkeypatch, name, most_decoded):
    path, decoded = write_drive(workbench.path / name, STEADY, options={"x264-params": B_FRAMES}), []
    monkeypatch.setattr(decoding, "_undamaged", lambda frame: decoded.append(1) or frame)
    windows = [(28, 29), (20, 21), (20.5, 21.5), (3, 4)]
    first = take(path, *windows)
    assert 0 < len(decoded) <= most_decoded
    decoded.clear()
    assert (take(path, *windows), decoded) == (first, [])


def test_the_limits_on_length_and_size_apply_to_the_window(workbench, take, monkeypatch):
    path = write_drive(workbench.path / "v.mp4", range(0, 700_000, 1000), rate=1)
    monkeypatch.setattr(video, "MOST_MEGABYTES", 0)
    assert times(take(path, (650, 660), frames=2)[0]) == [650, 660]
    with pytest.raises(DataError, match=r"line 2: .* the window is over the limit of 10 minutes"):
        take(path, (0, 600), (0, 601))


@pytest.mark.parametrize(
    ("window", "problem"),
    [
        ((5, 4), "must end after it starts, but t0 is 5 and t1 is 4"),
        ((4, 4), "must end after it starts"),
        ((-1, 4), "t0 is -1, and must be the seconds"),
        ((None, 4), "t0 is blank"),
        ((1, "0:04"), "t1 is '0:04', and must be the seconds"),
        ((1, True), "t1 is True, and must be"),
        (("1,250", 4), "the comma may part decimals or thousands"),
        ((28, 31), "the window is 28 to 31 s, and the video ends at 30.00 s"),
        ((1532402927, 1532402931), "the video ends at 30.00 s"),
    ],
)
def test_a_bad_window_names_its_row(workbench, take, window, problem):
    with pytest.raises(DataError, match=rf"items.jsonl, line 2: item '001': .*{problem}"):
        take(write_drive(workbench.path / "v.mp4", STEADY), ("1,5", " 2.0"), window)


def test_damage_is_reported_for_the_window_that_needs_it(workbench, take):
    path = write_drive(workbench.path / "v.mp4", STEADY, options={"x264-params": B_FRAMES})
    with av.open(str(path)) as file:
        key_frame = [packet for packet in file.demux() if packet.is_keyframe][16]  # At 20 s.
    data, middle = path.read_bytes(), key_frame.pos + key_frame.size // 4
    path.write_bytes(data[:middle] + bytes(range(100)) + data[middle + 100 :])
    assert times(take(path, (1, 2), (25, 26), frames=2)[1]) == [25, 26]
    with pytest.raises(DataError, match=r"line 2: .*a damaged one"):
        take(path, (28, 29), (20, 21), (3, 4), frames=3)


def test_a_window_is_not_passed_over_where_there_is_no_video(workbench, take):
    PIL.Image.new("L", (4, 4)).save(path := workbench.path / "still.png")
    with pytest.raises(DataError, match=r"line 1: .*'window' goes by the times in a video, and this row has none"):
        take(path, (1, 2))


def test_events_with_no_ids_are_told_apart_by_their_windows(workbench):
    write_drive(workbench.path / "v.mp4", STEADY)
    workbench.write("items.csv", "clip;From;To;gold\nv.mp4;1,5;2,5;1\nv.mp4;7;8;2\n")
    dataset = {"path": "items.csv", "images": "clip", "frames": 1, "window": {"start": "From", "end": "To"}}
    assert {item.gold: times(item.fields["clip"]) for item in workbench.collector(dataset=dataset).items} == {
        1: [2],
        2: [7.5],
    }


@pytest.mark.parametrize(
    ("keys", "problem"),
    [
        ({"images": "clip", "frames": 2, "fps": 2}, "'frames' or 'fps', not both"),
        ({"window": WINDOW}, "under 'images'"),
    ],
)
def test_keys_that_cannot_apply_are_refused(workbench, keys, problem):
    with pytest.raises(SuiteError, match=problem):
        workbench.collector(dataset=keys)


@pytest.mark.parametrize(("others", "is_refused"), [("0.png", False), (["0.png", "1.png"], True), (".", True)])
def test_a_window_is_not_passed_over_for_one_camera(workbench, others, is_refused):
    write_drive(workbench.path / "v.mp4", STEADY)
    for name in ("0.png", "1.png"):
        PIL.Image.new("L", (4, 4)).save(workbench.path / name)
    row = {"id": "a", "gold": 1, "rig": {"front": "v.mp4", "back": others}, "t0": timedelta(seconds=2), "t1": 3}
    dataset = DatasetSpec(rows=[row], images="rig", window=WINDOW, frames=1)
    with pytest.raises(DataError, match=r"rig\.back: 'window' goes by the times") if is_refused else nullcontext():
        assert times(load_dataset(dataset, Score(UNIT))[0].fields["rig"]["front"]) == [2.5]


def test_a_raw_stream_that_was_cut_in_an_open_gop_ends_at_its_last_frame(workbench, take):
    options = {"x265-params": "log-level=none:keyint=20:scenecut=0:b-adapt=0:bframes=6:repeat-headers=1"}
    whole = write_drive(workbench.path / "w.hevc", range(0, 5000, 50), codec="libx265", options=options)
    with av.open(str(whole)) as file:
        start = [packet.pos for packet in file.demux() if packet.is_keyframe][1]
    (path := workbench.path / "v.hevc").write_bytes(whole.read_bytes()[start:])
    (frames,) = take(path, (0, 4), frames=2)
    assert [(frame.time, time_shown(frame.pixels())) for frame in frames] == [(0, 1), (3.95, 4.95)]


def test_a_transport_stream_that_was_cut_between_key_frames_starts_at_the_next(workbench, take):
    whole = write_drive(workbench.path / "w.ts", STEADY, options={"x264-params": B_FRAMES})
    with av.open(str(whole)) as file:
        start = [packet.pos for packet in file.demux() if packet.size][10]
    (path := workbench.path / "v.MTS").write_bytes(whole.read_bytes()[start:])
    assert [time_shown(frame.pixels()) for frame in take(path, (0, 4), frames=2)[0]] == [1.25, 5.25]
