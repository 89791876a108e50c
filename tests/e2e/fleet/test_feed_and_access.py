"""The results feed as other services read it, and who may reach a broker and its Redis."""

import hashlib
import json

import msgpack
import pytest
import redis
import zmq
from processes import free_port, wait_until
from trials import bowl, column, jobs


def test_the_feed_has_the_same_bytes_on_every_stream(tunemq):
    store = tunemq.redis()
    tap = f"tcp://127.0.0.1:{free_port()}"
    tunemq.broker("--publish", tap, redis=store)
    tunemq.agent("a")
    tunemq.write("bowl.yaml", bowl(trials=5))
    with zmq.Context() as context, context.socket(zmq.SUB) as subscriber:
        subscriber.subscribe("bowl")
        with subscriber.get_monitor_socket(zmq.EVENT_HANDSHAKE_SUCCEEDED) as monitor:
            subscriber.connect(tap)
            assert monitor.poll(60_000)
        tunemq("submit", "bowl.yaml", "--wait")
        with redis.Redis(port=store.port) as client:
            stream = [fields[b"json"] for _, fields in client.xrange("tunemq:results")]
        subscriber.rcvtimeo = 60_000
        assert [subscriber.recv_multipart() for _ in stream] == [[b"bowl", one] for one in stream]

    records = [json.loads(text) for text in stream]
    assert column(records, "id") == list(range(1, len(records) + 1))
    assert records[-1]["type"] == "experiment_finished"
    finished = [one["trial"] for one in records if one["type"] == "trial_finished"]
    assert sorted(finished, key=lambda trial: trial["trial"]) == tunemq.results()
    best = [one["trial"] for one in records if one["type"] == "best_changed"][-1]
    assert best == tunemq.json("status")["best"]
    feed = tunemq.start("watch", "--feed", "--json", "--after", 2)
    wait_until(lambda: feed.stdout.encode().splitlines() == stream[2:], "the feed")


def test_streams_notice_a_wiped_store(tunemq):
    store = tunemq.redis()
    broker = tunemq.broker(redis=store)
    tunemq.write("batch.yaml", jobs("true", 1))
    tunemq("submit", "batch.yaml", "--name", "ended")
    tunemq("cancel", "ended")
    tunemq("submit", "batch.yaml")
    streams = [tunemq.start("watch", "batch"), tunemq.start("watch", "--feed")]
    wait_until(lambda: all(stream.stdout for stream in streams), "the first lines")
    broker.kill()
    with redis.Redis(port=store.port) as client:
        client.flushall()
    broker.start()
    tunemq("submit", "batch.yaml")

    assert "no experiment" in streams[0].wait(2).stderr
    assert "wiped" in streams[1].wait(2).stderr


ACL = ["--user", "default", "off", "~*", "+@all"]
ACL += ["--user", "tuner", "on", ">p@ss", "~tunemq:*", "+@all", "-@dangerous"]
ACL += ["+config|get", "+info", "+acl|dryrun"]


@pytest.mark.parametrize(
    ("settings", "user"), [(["--requirepass", "p@ss"], ""), (ACL, "tuner")], ids=["password", "acl"]
)
def test_redis_may_want_a_password(tunemq, settings, user):
    port = tunemq.redis(*settings).port
    refused = tunemq.broker(redis=f"redis://{user}:mistaken@127.0.0.1:{port}", wait=False)
    message = refused.process.wait(3).stderr
    assert "password" in message
    assert "mistaken" not in message

    broker = tunemq.broker(redis=f"redis://{user}:p%40ss@127.0.0.1:{port}")
    tunemq.env["TUNEMQ_BROKER"] = broker.address
    tunemq.agent("a")
    tunemq.write("batch.yaml", jobs("true", 1))
    tunemq("submit", "batch.yaml", "--wait")
    assert "p%40ss" not in broker.process.stderr
    assert "warning: Redis" not in broker.process.stderr


def test_only_the_right_key_gets_an_answer(tunemq):
    ours, theirs = tunemq.root / "ours", tunemq.root / "theirs"
    for folder in (ours, theirs):
        tunemq("keygen", folder)
    tunemq.broker("--keys", ours)
    key = {"TUNEMQ_KEY": str(ours / "client.key")}
    tunemq.agent("a", env=key)
    tunemq.write("batch.yaml", jobs("echo ran", 1))
    tunemq("submit", "batch.yaml", "--wait", env=key)

    assert tunemq("logs", 0, "--key", ours / "client.key").stdout == "ran\n"
    for flags in ([], ["--key", theirs / "client.key"]):
        for command in (["results"], ["watch"], ["submit", "batch.yaml"]):
            refused = tunemq(*command, *flags, expect=3)
            assert refused.stdout == ""
            assert "key" in refused.stderr


def ask(address, kind, key_file=None, **fields):
    """The reply to one request, on the control socket or the blob socket."""
    with zmq.Context() as context, context.socket(zmq.DEALER) as socket:
        socket.rcvtimeo, socket.linger = 90_000, 0
        if key_file:
            keys = {name: key.encode() for name, key in json.loads(key_file.read_text()).items()}
            socket.curve_serverkey = keys["broker_key"]
            socket.curve_publickey, socket.curve_secretkey = keys["public_key"], keys["secret_key"]
        socket.connect(address)
        socket.send(msgpack.packb({"v": 1, "id": 1, "type": kind} | fields))
        return msgpack.unpackb(socket.recv())


def test_a_standby_says_so_at_once_and_clients_go_on_to_the_leader(tunemq):
    store = tunemq.redis()
    leader = tunemq.broker(redis=store)
    tunemq("submit", tunemq.write("batch.yaml", jobs("echo ran", 1)))
    standby = tunemq.broker(redis=store)
    tunemq.agent("a")

    refusal = ask(standby.address, "list")["error"]
    assert (refusal["code"], refusal["message"][:11]) == ("unreachable", "standing by")
    tunemq.env["TUNEMQ_BROKER"] = f"{standby.address},{leader.address}"
    tunemq("watch", "batch")
    assert tunemq("logs", "batch", 0).stdout == "ran\n"


def test_keys_come_and_go_while_the_broker_runs(tunemq):
    keys = tunemq.root / "keys"
    tunemq("keygen", keys)
    tunemq.env["TUNEMQ_KEY"] = str(keys / "client.key")
    tunemq.broker("--keys", keys)
    tunemq("list")

    assert "--role must be" in tunemq("keygen", keys, "--role", "guest", expect=2).stderr
    tunemq("keygen", keys, "--client", "node", "--role", "agent")
    agent = tunemq.agent("a", env={"TUNEMQ_KEY": str(keys / "node.key")})
    tunemq("submit", tunemq.write("batch.yaml", jobs("echo ran", 1)), "--wait")
    assert tunemq("logs", "batch", 0).stdout == "ran\n"

    (keys / "clients/node.pub").unlink()
    assert "does not admit this key" in agent.wait(3).stderr
    tunemq("list")


def test_each_role_gets_only_its_requests_on_the_blob_socket(tunemq):
    keys = tunemq.root / "keys"
    roles = {"root": "admin", "ann": "user", "bob": "user", "node": "agent", "eve": "reader"}
    for name, role in roles.items():
        tunemq("keygen", keys, "--client", name, "--role", role)
    broker = tunemq.broker("--keys", keys)
    tunemq.env["TUNEMQ_KEY"] = str(keys / "ann.key")
    tunemq("submit", tunemq.write("batch.yaml", jobs("true", 1)))
    blobs = ask(broker.address, "hello", keys / "root.key")["ok"]["blobs"]

    key = f"experiments/{tunemq.json('status', 'batch')['id']}/0/w/artifacts"
    content = {"data": b"x", "sha256": hashlib.sha256(b"x").hexdigest()}
    writers, readers = {"root", "ann", "node"}, {"root", "ann", "bob", "eve"}
    shared = "shared/" + content["sha256"]
    cases = [
        ("blob_put", {"upload": "u", "key": key} | content, writers),
        ("blob_put_many", {"items": [{"key": key} | content]}, writers),
        ("log_write", {"key": key, "offset": 0, "data": b"x"}, writers),
        ("blob_put", {"upload": "u", "key": shared} | content, {"root", "ann", "bob"}),
        ("blob_find", {"key": shared}, {"root", "ann", "bob"}),
        ("blob_get", {"key": key}, set(roles)),
        ("blob_get_many", {"keys": [key]}, set(roles)),
        ("log_read", {"key": key}, readers),
        ("log_read_many", {"keys": [key]}, readers),
    ]
    for kind, fields, allowed in cases:
        for name in roles:
            reply = ask(blobs, kind, keys / f"{name}.key", **fields)
            code = reply.get("error", {}).get("code")
            assert code == (None if name in allowed else "denied"), (kind, name, reply)
