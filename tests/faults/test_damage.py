"""Full disks, damaged files and malformed messages."""

import re

import msgpack
import pytest
import redis
import zmq
from faults import SmallDisk, needs_disks
from processes import free_port, wait_until
from trials import column, jobs, states, wait_for_file
from workspace import BINARY, Server

SAVE_A_MODEL = 'head -c 2000000 /dev/urandom > "$TUNEMQ_TRIAL_DIR/model"'


def append_only_file(tunemq):
    (file,) = (tunemq.path / ".tunemq/redis").glob("*/*.incr.aof")
    return file


def test_a_torn_append_only_file_loses_only_the_torn_commit(tunemq):
    spec = tunemq.write("batch.yaml", jobs("true", 6))
    tunemq("run", spec, "--cpus", 1)
    file = append_only_file(tunemq)
    content = file.read_bytes()
    file.write_bytes(content[: content.rindex(b"experiment_finished")])

    assert states(tunemq.results())["completed"] == 5
    tunemq("run", spec)
    assert states(tunemq.results()) == {"completed": 6}


def test_a_corrupt_append_only_file_is_named_and_left_as_it_is(tunemq):
    tunemq("run", tunemq.write("batch.yaml", jobs("true", 1)))
    file = append_only_file(tunemq)
    damaged = file.read_bytes().replace(b"*1\r\n$5\r\nMULTI", b"?1\r\n$5\r\nMULTI", 1)
    file.write_bytes(damaged)

    assert "redis-check-aof" in tunemq("status", expect=3).stderr
    assert file.read_bytes() == damaged


@pytest.mark.parametrize(
    ("event", "cause"),
    [
        (b"\xc1", "is unreadable"),
        (msgpack.packb({"type": "experiment_updated", "format": 9}), "format 9"),
    ],
)
def test_an_experiment_that_will_not_load_is_set_aside_and_the_rest_run(tunemq, event, cause):
    store = tunemq.redis()
    broker = tunemq.broker(redis=store)
    for name in ("sound", "damaged"):
        tunemq("submit", tunemq.write(f"{name}.yaml", jobs("true", 1)))
    journal = "tunemq:journal:" + tunemq.json("status", "damaged")["id"]
    broker.stop()
    with redis.Redis(port=store.port) as client:
        last = int(client.xinfo_stream(journal)["last-generated-id"].partition(b"-")[0])
        client.xadd(journal, {"event": event}, id=f"{last + 1}-0")
        before = client.xrange(journal)
        broker.start()
        tunemq.agent("a")

        tunemq("watch", "sound")
        assert cause in tunemq("results", "damaged", expect=2).stderr
        assert "set aside" in tunemq.json("list")[1]["reason"]
        assert client.xrange(journal) == before
    tunemq("delete", "damaged")


def test_the_status_of_a_finished_experiment_needs_only_the_event_with_its_spec(tunemq):
    store = tunemq.redis()
    broker = tunemq.broker(redis=store)
    tunemq.agent("a")
    tunemq("submit", tunemq.write("batch.yaml", jobs("true", 2)), "--wait")
    journal = "tunemq:journal:" + tunemq.json("status")["id"]
    before = tunemq("status").stdout
    broker.stop()
    with redis.Redis(port=store.port) as client:
        client.xdel(journal, *(number for number, _ in client.xrange(journal)[1:]))
    broker.start()

    assert tunemq("status").stdout == before
    assert "ends early" in tunemq("results", expect=2).stderr


def test_a_flipped_bit_in_an_event_is_named_by_its_number(tunemq):
    store = tunemq.redis()
    broker = tunemq.broker(redis=store)
    tunemq("submit", tunemq.write("batch.yaml", jobs("true", 1)))
    journal = "tunemq:journal:" + tunemq.json("status")["id"]
    broker.stop()
    with redis.Redis(port=store.port) as client:
        entries = client.xrange(journal)
        frame = bytearray(entries[0][1][b"z"])
        frame[-1] ^= 1
        entries[0][1][b"z"] = bytes(frame)
        client.delete(journal)
        for number, fields in entries:
            client.xadd(journal, fields, id=number)
    broker.start()

    assert re.search("event 1 .*damaged", tunemq("results", "batch", expect=2).stderr)
    tunemq("delete", "batch")


def test_a_corrupt_blob_is_refused_by_name(tunemq):
    tunemq.broker()
    tunemq("submit", tunemq.write("batch.yaml", jobs("true", 1)))
    (snapshot,) = (tunemq.folder("broker") / "blobs/shared").iterdir()
    snapshot.write_bytes(snapshot.read_bytes()[:-1] + b"?")
    tunemq.agent("a")

    tunemq("watch", expect=1)
    (trial,) = tunemq.results()
    assert trial["state"] == "failed"
    assert snapshot.name in trial["error"]["message"]


@needs_disks
def test_a_full_disk_under_redis_holds_work_up_and_loses_none(tunemq):
    disk = SmallDisk(tunemq, "disk")
    port = free_port()
    words = ["redis-server", "--bind", "127.0.0.1", "--port", port, "--dir", disk.path]
    words += ["--appendonly", "yes", "--appendfsync", "always", "--save", ""]
    store = Server(lambda: tunemq.spawn(*disk.inside, *words), port, f"redis://127.0.0.1:{port}")
    tunemq.broker(redis=store.start())
    tunemq("submit", tunemq.write("batch.yaml", jobs("true", 20)))

    disk.fill()
    tunemq.agent("a")
    store.process.wait(expect=None)  # With appendfsync always, Redis exits when it cannot write.
    disk.free()
    store.start()

    tunemq("watch")
    assert states(tunemq.results()) == {"completed": 20}


@needs_disks
def test_a_full_blob_store_holds_results_back_until_there_is_room(tunemq):
    disk = SmallDisk(tunemq, "disk")
    address = tunemq.env["TUNEMQ_BROKER"] = f"tcp://127.0.0.1:{free_port()}"
    flags = ["--listen", address, "--dir", tunemq.folder("broker"), "--blobs", disk.path]
    tunemq.spawn(*disk.inside, BINARY, "broker", *flags)
    script = wait_for_file(tunemq.root / "gate") + "; " + SAVE_A_MODEL
    tunemq("submit", tunemq.write("batch.yaml", jobs(script, 1)))
    agent = tunemq.agent("a")
    tunemq.wait_for_trials("running")

    disk.fill()
    (tunemq.root / "gate").touch()
    wait_until(lambda: "No space left" in agent.stderr, "the agent to name the cause")
    disk.free()

    tunemq("watch")
    tunemq("pull", "batch", 0, "out")
    assert (tunemq.path / "out/model").stat().st_size == 2_000_000


@needs_disks
def test_a_full_disk_on_an_agent_fails_the_trial_by_name_and_the_agent_recovers(tunemq):
    disk = SmallDisk(tunemq, "disk")
    broker = tunemq.broker()
    tunemq.spawn(*disk.inside, BINARY, "agent", "--broker", broker.address, "--dir", disk.path)
    tunemq.wait_for_agents(1)
    spec = tunemq.write("batch.yaml", jobs(SAVE_A_MODEL, 1))

    disk.fill()
    assert "No space left" in tunemq("submit", spec, "--wait", expect=1).stderr
    disk.free()
    # The agent remembers a failed download for some seconds, so that trials do not each repeat it.
    wait_until(lambda: tunemq("submit", spec, "--wait", expect=None).returncode == 0, "recovery")


def test_a_malformed_message_costs_only_its_sender(tunemq):
    broker = tunemq.broker()
    tunemq.agent("a")
    tunemq("submit", tunemq.write("batch.yaml", jobs(wait_for_file(tunemq.root / "gate"), 1)))
    tunemq.wait_for_trials("running")
    refusals = {
        b"": "not MessagePack",
        b"\xdd\xff\xff\xff\xff": "cut short",
        b"\x91" * 100_000: "nested",
        msgpack.packb({"v": 1, "id": 1, "type": "dance"}): "unknown name 'dance'",
        msgpack.packb({"v": 2, "id": 1, "type": "list"}): "wire format 2",
        msgpack.packb({"v": 1, "id": 1, "type": "trials", "from": "x"}): "expected an integer",
        msgpack.packb({"v": 1, "type": "agent_status", "held": 7}): "expected a list",
        msgpack.packb({"v": 1, "id": 1, "type": "list", "x": [0] * 3_000_000}): "values",
    }

    with zmq.Context() as context, context.socket(zmq.DEALER) as socket:
        socket.rcvtimeo, socket.linger = 90_000, 0
        socket.connect(broker.address)
        for frame, cause in refusals.items():
            socket.send(frame)
            assert cause in msgpack.unpackb(socket.recv())["error"]["message"]
        with socket.get_monitor_socket(zmq.EVENT_DISCONNECTED) as monitor:
            socket.send(bytes(17 << 20))
            assert monitor.poll(90_000), "an oversize frame did not end the connection"
            socket.disable_monitor()

    (tunemq.root / "gate").touch()
    tunemq("watch")
    assert column(tunemq.results(), "attempts") == [1]
