"""Progress goes on while no reply comes."""

import io
import re
import threading

import pytest

from judgetests.collect import progress
from judgetests.collect.reply_cache import ReplyCache, store_keys
from judgetests.collect.store import Store
from tests.project import ITEMS


class Screen(io.StringIO):
    def __init__(self, is_a_terminal):
        super().__init__()
        self._is_a_terminal, self._written = is_a_terminal, threading.Condition()

    def isatty(self):
        return self._is_a_terminal

    def write(self, text):
        with self._written:
            self._written.notify_all()
            return super().write(text)

    def comes_to_show(self, pattern):
        with self._written:
            return self._written.wait_for(lambda: re.search(pattern, self.getvalue()), timeout=30)


@pytest.mark.parametrize("is_a_terminal", [False, True])
def test_a_stall_is_shown_with_its_length(is_a_terminal, monkeypatch):
    for name in ("CI", "TTY_COMPATIBLE", "TTY_INTERACTIVE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setattr(progress, "SECONDS_BETWEEN_LINES", 0.01)
    now, screen = [1000.0], Screen(is_a_terminal)
    monkeypatch.setattr(progress, "monotonic", lambda: now[0])
    with progress.Progress(screen).track("suite [j-d]", 3) as advance:
        assert screen.comes_to_show("0/3")
        assert "waiting" not in screen.getvalue()
        now[0] += 20
        assert screen.comes_to_show("0/3  waiting 0:00:20 for the first reply")
        advance()
        for waited in ("0:01:10", "0:02:20"):
            now[0] += 70
            assert screen.comes_to_show(f"1/3 .* waiting {waited} for the next reply")
    assert ("\x1b" in screen.getvalue()) == is_a_terminal


def test_a_judge_that_fails_leaves_no_thread_writing():
    before = set(threading.enumerate())
    with pytest.raises(RuntimeError), progress.Progress(io.StringIO()).track("suite", 3):
        raise RuntimeError
    assert set(threading.enumerate()) <= before


def test_a_wait_for_another_process_is_told(workbench, monkeypatch):
    monkeypatch.setattr(progress, "SECONDS_BETWEEN_LINES", 0.01)
    workbench.rows("items.jsonl", ITEMS)
    workbench.function("return 1")
    collector = workbench.collector()
    judge, stream = collector.evaluation.judge, io.StringIO()
    reply_cache = ReplyCache(Store(workbench.path / "store", "run"), progress.Progress(stream))
    asking = threading.Thread(
        target=lambda: (reply_cache.replies(judge, [], "j", lambda work: None), reply_cache.store.close())
    )
    with reply_cache.store.locked(store_keys(judge, [])[0]):
        asking.start()
        while asking.is_alive() and not stream.getvalue():
            asking.join(0.01)
    asking.join()
    assert stream.getvalue().startswith("j: waiting 0:00:0")
    assert "for another process" in stream.getvalue()


def test_a_wait_longer_than_the_time_left_withdraws_that_estimate(monkeypatch):
    tally = progress._Tally(total=10, started=0, last_reply=9, done=9)
    for now, line in [(9, "9/10  1.0/s  0:00:01 left"), (45, "9/10  0.20/s  waiting 0:00:36 for the next reply")]:
        monkeypatch.setattr(progress, "monotonic", lambda now=now: now)
        assert str(tally) == line
