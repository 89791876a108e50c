"""The example consumers, and the Redis users that the manual suggests."""

import json
import re
import sys

import redis
from processes import free_port, wait_until
from trials import column, jobs
from workspace import ROOT

EXAMPLES = ROOT / "examples/consumers"


def records(consumer):
    return [json.loads(line) for line in consumer.stdout.split("\n")[:-1]]


def has_finished(consumer, name):
    last = records(consumer)[-1:]
    return last and (last[0]["type"], last[0]["experiment"]) == ("experiment_finished", name)


def run_batch(tunemq, name):
    tunemq.write(f"{name}.yaml", jobs("true", 3))
    tunemq("submit", f"{name}.yaml", "--wait")


def test_a_consumer_group_gets_every_record_across_restarts(tunemq):
    users = re.findall(r"^user .*", (ROOT / "docs/access.md").read_text(), re.MULTILINE)
    store = tunemq.redis(*("--" + " --".join(users)).split())
    broker = tunemq.broker(redis=f"redis://broker:secret@127.0.0.1:{store.port}")
    tunemq.agent("a")
    url = f"redis://consumer:other@127.0.0.1:{store.port}"
    consumer = tunemq.spawn(sys.executable, EXAMPLES / "redis_group.py", url)
    run_batch(tunemq, "one")
    wait_until(lambda: has_finished(consumer, "one"), "the first experiment")

    store.kill()
    store.start()
    run_batch(tunemq, "two")
    wait_until(lambda: has_finished(consumer, "two"), "the second experiment")

    # A record that was handled just before the kill may come again.
    assert list(dict.fromkeys(column(records(consumer), "id"))) == list(range(1, 9))
    assert "missed" not in consumer.stderr
    assert "warning" not in broker.process.stderr


def test_a_consumer_repeats_what_it_left_and_counts_what_was_dropped(tunemq):
    store = tunemq.redis()
    tunemq.broker(redis=store)
    tunemq.agent("a")
    run_batch(tunemq, "one")
    with redis.Redis(port=store.port) as client:
        client.xgroup_create("tunemq:results", "example", id="0")
        client.xreadgroup("example", "first", {"tunemq:results": ">"}, count=1)
        client.xdel("tunemq:results", "2-0", "3-0")

    consumer = tunemq.spawn(sys.executable, EXAMPLES / "redis_group.py", store.address)
    wait_until(lambda: has_finished(consumer, "one"), "the records")

    assert column(records(consumer), "id") == [1, 4]
    assert "missed 2 records" in consumer.stderr


def test_subscribers_get_live_results_only_with_the_right_key(tunemq):
    ours, theirs = tunemq.root / "ours", tunemq.root / "theirs"
    for folder in (ours, theirs):
        tunemq("keygen", folder)
    tunemq.env["TUNEMQ_KEY"] = str(ours / "client.key")
    tap = f"tcp://127.0.0.1:{free_port()}"
    tunemq.broker("--keys", ours, "--publish", tap)
    tunemq.agent("a")

    def subscriber(*flags):
        return tunemq.spawn(sys.executable, EXAMPLES / "zmq_subscriber.py", tap, *flags)

    stranger = subscriber("--key", theirs / "client.key")
    everything = subscriber()
    only_one = subscriber("--experiment", "one")
    # A subscriber gives no sign that it is connected, other than its first record.
    tunemq.write("one.yaml", jobs("true", 3))
    wait_until(
        lambda: tunemq("submit", "one.yaml", "--wait", "--fresh")
        and everything.stdout
        and only_one.stdout,
        "the subscribers",
    )
    run_batch(tunemq, "one-more")
    wait_until(lambda: has_finished(everything, "one-more"), "the last record")

    assert column(records(everything)[-4:], "experiment") == ["one-more"] * 4
    assert everything.stderr == ""
    assert set(column(records(only_one), "experiment")) == {"one"}
    assert (stranger.returncode, stranger.stdout) == (None, "")
