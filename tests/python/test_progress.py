import contextlib
import os
import pty
import re
import sys
import time
from types import SimpleNamespace

import tunemq
from processes import wait_until

HOSTILE = "\x1b]0;title\x07<b>"


def test_a_terminal_is_redrawn_in_place_and_not_steered_by_a_value(here, script):
    screen, terminal = pty.openpty()
    os.set_blocking(screen, False)
    source = f"""
        import os, time, tunemq
        def train(params):
            tunemq.report(step=7, y=1)
            while not os.path.exists("seen"):
                time.sleep(0.01)
        tunemq.Tuner(train, {{"x": [{HOSTILE!r}]}}, minimize="y").fit()
    """
    process = script(source, stderr=terminal, env={"TERM": "xterm"})
    shown = bytearray()

    def shows(text):
        with contextlib.suppress(BlockingIOError):
            shown.extend(os.read(screen, 65536))
        return text in shown

    wait_until(lambda: shows(b"at step 7, trial 0"))
    here.write("seen", "")
    wait_until(lambda: shows(b"Best is trial 0"))
    process.wait()
    os.close(screen), os.close(terminal)

    assert re.search(rb"\x1b\[3A\x1b\[J", shown)
    assert rb"x=\x1b]0;title\x07<b>" in shown
    assert b"\x07" not in shown


def test_a_notebook_gets_one_display_that_is_updated(here, monkeypatch):
    pages = []
    handle = SimpleNamespace(update=lambda bundle, raw: pages.append(bundle["text/html"]))
    display = SimpleNamespace(display=lambda bundle, raw, display_id: pages.append("new") or handle)
    ipython = SimpleNamespace(get_ipython=lambda: SimpleNamespace(kernel=None))
    monkeypatch.setitem(sys.modules, "IPython", ipython)
    monkeypatch.setitem(sys.modules, "IPython.display", display)

    def train(params):
        time.sleep(0.5)
        return 1

    tunemq.Tuner(train, {"x": [HOSTILE]}, minimize="y").fit()

    assert pages.count("new") == 1
    assert '<progress value="1" max="1">' in pages[-1]
    assert "&lt;b&gt;" in pages[-1]
