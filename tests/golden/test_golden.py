"""The package must say the recorded requests to the byte, and understand the recorded replies.

golden_test.cpp holds C++ to the same file. To record it anew, against a real broker:

    RECORD_GOLDEN=1 .venv/bin/pytest tests/golden
"""

import itertools
import math
import os
from pathlib import Path

import msgpack
import pytest
import tunemq as package
from tunemq._transport import holders
from tunemq._transport import session as _session
from tunemq._transport import wire as _wire

GOLDEN = Path(__file__).with_name("study.msgpack")


def converse(address):
    space = {
        "opt": {"lr": package.loguniform(1e-5, 1.0), "layers": package.integer(1, 4)},
        "mixed": [1.0, 2, "é", None],
    }
    params = {"opt": {"lr": 1.0, "layers": 1}, "mixed": 1.0}
    options = {"name": "golden", "seed": -(2**40), "trials": 3, "broker": address}
    with package.Study(space, minimize="loss", **options) as study:
        study.add(params)
        first, second, third = study.ask(), study.ask(), study.ask()
        assert repr(first.params) == repr(params)
        assert study.report(first, step=0.5, loss=3, spike=math.inf) is package.Verdict.CONTINUE
        study.tell(first, 2.0)
        study.tell(second, error="the furnace is cold")
        with pytest.raises(package.NotFoundError, match="has no trial 7"):
            study.tell(7, 1.0)
        study._experiment.stop_trial(third.number)
        study._experiment.close()
        events = list(study._experiment.events())

    assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
    results = package.Results.load("golden", broker=address)
    assert [trial.state for trial in results] == ["completed", "failed", "cancelled"]
    assert (repr(results.best.params), repr(results.best.score)) == (repr(params), "2.0")
    assert results.best.metrics["spike"] == math.inf
    assert results.best.history[0].step == 0.5
    assert results.errors[0].message == "the furnace is cold"


def test_speaks_as_recorded(tunemq, monkeypatch):
    keys = itertools.count()
    monkeypatch.setattr(os, "urandom", lambda size: next(keys).to_bytes(size, "big"))
    monkeypatch.setattr(holders, "own_name", lambda: "golden")
    if os.environ.get("RECORD_GOLDEN"):
        record(tunemq.broker().address, monkeypatch)
        keys = itertools.count()
    frames = iter(msgpack.unpackb(GOLDEN.read_bytes()))

    def replay(session, request):
        expected = next(frames)
        assert _wire.decode_message(request.frame) == _wire.decode_message(expected)
        assert request.frame == expected
        return _wire.decode_message(next(frames))

    monkeypatch.setattr(_session.Session, "_try_leader", replay)
    converse("tcp://127.0.0.1:1")
    assert next(frames, None) is None


def record(address, monkeypatch):
    frames, exchange = [], _session.Session._try_leader

    def listen(session, request):
        reply = exchange(session, request)
        if reply is not None:
            if "local_blobs" in reply.get("ok", {}):
                reply["ok"]["local_blobs"] = "ipc:///var/lib/tunemq/run/blobs.sock"
            frames.extend([request.frame, msgpack.packb(reply)])
        return reply

    monkeypatch.setattr(_session.Session, "_try_leader", listen)
    # A probe would take a request's number.
    monkeypatch.setattr(_session, "_PROBE_AFTER", math.inf)
    converse(address)
    GOLDEN.write_bytes(msgpack.packb(frames))
