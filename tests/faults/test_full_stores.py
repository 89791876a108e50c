"""A disk or a Redis that is full, a power cut, and a damaged snapshot."""

import random

import msgpack
import redis
import zmq
from faults import SmallDisk, needs_disks
from processes import wait_until
from trials import column, jobs, states
from workspace import BINARY


def ask(broker, request):
    with zmq.Context() as context, context.socket(zmq.DEALER) as socket:
        socket.rcvtimeo, socket.linger = 90_000, 0
        socket.connect(broker.address)
        socket.send(msgpack.packb({"v": 1, "id": 1} | request))
        return msgpack.unpackb(socket.recv())["ok"]


def health(broker):
    """What the broker says of its stores in its `hello`."""
    return ask(broker, {"type": "hello"})["health"]


def test_an_unfinished_import_gives_up_its_room_when_redis_is_full(tunemq):
    store = tunemq.redis()
    broker = tunemq.broker(redis=store)
    tunemq("submit", tunemq.write("batch.yaml", jobs("true", 1)))
    journal = "tunemq:journal:" + tunemq.json("status")["id"]
    events = ask(broker, {"type": "events", "experiment": "batch"})["events"]
    tunemq("delete", "batch")

    ask(broker, {"type": "import", "key": "k", "events": events, "last": False})
    with redis.Redis(port=store.port) as client:
        assert client.ttl(journal) > 0
        assert tunemq.json("list") == []
        client.config_set("maxmemory", 1)
        wait_until(lambda: not client.exists(journal), "the pages to be dropped")


def test_a_redis_at_maxmemory_is_named_and_delete_makes_room(tunemq):
    store = tunemq.redis()
    broker = tunemq.broker(redis=store)
    tunemq("submit", tunemq.write("small.yaml", jobs("true", 1)))
    tunemq("submit", tunemq.write("large.yaml", jobs("true", 1)))
    tunemq("cancel", "large")
    journal = "tunemq:journal:" + tunemq.json("status", "large")["id"]
    broker.stop()
    with redis.Redis(port=store.port) as client:
        client.xadd(journal, {"z": bytes(20_000_000)})  # It stands for a long journal.
        client.config_set("maxmemory", 15_000_000)
    broker.start()

    assert health(broker)["full"]
    assert "maxmemory" in health(broker)["warnings"][0]
    tunemq("delete", "large")
    wait_until(lambda: not health(broker)["warnings"], "room")
    tunemq.agent("a")
    tunemq("watch", "small")


@needs_disks
def test_a_state_folder_on_a_full_disk_opens_and_delete_makes_room(tunemq):
    disk = SmallDisk(tunemq, "disk")

    def on_disk(command, *words):
        return tunemq.spawn(*disk.inside, BINARY, command, "--dir", disk.path, *words).wait(0)

    def used():
        return int(tunemq.spawn(*disk.inside, "du", "-sk", disk.path).wait(0).stdout.split()[0])

    model = 'head -c 4000000 /dev/urandom > "$TUNEMQ_TRIAL_DIR/model"'
    on_disk("run", tunemq.write("large.yaml", jobs(model, 1)))
    on_disk("run", tunemq.write("small.yaml", jobs("echo kept", 3)))
    disk.fill()
    for _ in range(3):
        assert "large" in on_disk("list").stdout
        disk.fill()

    before = used()
    on_disk("delete", "large")
    wait_until(lambda: used() < before - 3500, "the room")
    assert on_disk("logs", "small", 2).stdout == "kept\n"
    on_disk("run", tunemq.write("next.yaml", jobs("true", 1)))


@needs_disks
def test_deleting_shrinks_the_append_only_file_on_a_full_disk(tunemq):
    disk = SmallDisk(tunemq, "disk")

    def on_disk(*words):
        return tunemq.spawn(*disk.inside, *words).wait(0).stdout

    def stored():
        script = 'cat "$0"/redis/appendonlydir/* 2>/dev/null | wc -c'
        return int(on_disk("sh", "-c", script, disk.path))

    spec = jobs("true", 1) | {"env": {"NOISE": random.Random(1).randbytes(50_000).hex()}}
    on_disk(BINARY, "run", "--dir", disk.path, tunemq.write("large.yaml", spec))
    assert stored() > 50_000
    disk.fill()

    on_disk(BINARY, "delete", "--dir", disk.path, "large")
    wait_until(lambda: stored() < 10_000, "the rewrite")


def test_a_tail_of_zeros_loses_nothing_that_was_acknowledged(tunemq):
    spec = tunemq.write("batch.yaml", jobs("true", 3))
    tunemq("run", spec)
    before = tunemq.results()
    tunemq.assert_nothing_left()
    (file,) = (tunemq.path / ".tunemq/redis").glob("*/*.incr.aof")
    file.write_bytes(file.read_bytes() + b"*1\r\n$5\r\nMUL" + bytes(100_000))

    assert tunemq.results() == before
    tunemq("run", tunemq.write("more.yaml", jobs("true", 2)))
    assert states(tunemq.results("more")) == {"completed": 2}


def test_submitting_again_replaces_a_damaged_snapshot(tunemq):
    tunemq.broker()
    spec = tunemq.write("batch.yaml", jobs("true", 1))
    tunemq("submit", spec)
    (snapshot,) = (tunemq.folder("broker") / "blobs/shared").iterdir()
    snapshot.write_bytes(b"?" + snapshot.read_bytes()[1:])

    tunemq("submit", spec)
    tunemq.agent("a")
    tunemq("watch")
    assert column(tunemq.results(), "state") == ["completed"]
