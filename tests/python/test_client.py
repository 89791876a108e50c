"""`Client`: what a team reads and steers beyond one experiment."""

import datetime
import time

import pytest
import tunemq
from processes import wait_until
from tunemq._transport.connection import split_addresses
from tunemq._transport.session import Session


def finish_study(name, score, **options):
    with tunemq.Study({"x": [1]}, minimize="y", name=name, trials=1, **options) as study:
        study.tell(study.ask(), score)


def test_owners_filters_and_the_audit_log(here):
    keys = here.folder("keys")
    here("keygen", keys)
    for name in ("ann", "bob"):
        here("keygen", keys, "--client", name, "--role", "user")
    address = here.broker("--keys", keys).address
    finish_study("first", 1, broker=address, key=keys / "ann.key")
    bob = tunemq.Client(address, key=keys / "bob.key")
    tunemq.Tuner("true", name="second", broker=address, key=keys / "bob.key").submit()

    assert bob.identity() == {"name": "bob", "role": "user"}
    assert [status["name"] for status in bob.experiments(owner="ann")] == ["first"]
    assert [status["name"] for status in bob.experiments(state="running")] == ["second"]
    with pytest.raises(tunemq.DeniedError, match="ann"):
        bob.experiment("first").delete()
    bob.experiment("second").delete()
    admin = tunemq.Client(address, key=keys / "client.key")
    assert [(one["who"], one["action"], one["target"]) for one in admin.audit()] == [
        ("ann", "submit", "first"),
        ("bob", "submit", "second"),
        ("bob", "delete", "second"),
    ]


def test_the_feed_from_now_compare_and_prune(here):
    client = tunemq.Client(here.broker().address)
    finish_study("old", 1, broker=here.env["TUNEMQ_BROKER"])
    feed = client.feed("now", follow=False)
    finish_study("new", 2, broker=here.env["TUNEMQ_BROKER"])

    records = list(feed)
    assert {(record["experiment"], record["missed"]) for record in records} == {("new", 0)}
    assert records[0]["time"] >= client.experiment("new").status()["created"]
    assert client.compare("old", "new") == here.json("compare", "old", "new")
    assert client.health() == {"warnings": [], "full": False}

    assert client.prune("30d") == []
    assert len(client.prune(datetime.timedelta(microseconds=1), dry_run=True)) == 2
    assert all(status["size"] > 0 for status in client.experiments())
    assert (len(client.prune(1e-6)), client.experiments()) == (2, [])


def test_demand_and_a_drain_that_is_undone(here):
    client = tunemq.Client(address := here.broker().address)
    tunemq.Tuner("sleep 200", {"x": range(3)}, broker=address).submit()
    [demand] = client.demand()
    assert (demand["running"], demand["runnable"]) == (0, 3)

    here.agent("one")
    wait_until(lambda: client.experiment().status()["running"])
    for undo in (False, True):
        client.drain("one", undo=undo)
        wait_until(lambda undo=undo: client.agents()[0]["draining"] != undo)


def test_a_standby_that_is_listed_first_costs_no_pause_and_is_no_outage(here, monkeypatch):
    redis = here.redis()
    leader = here.broker(redis=redis)
    here.json("list")
    standby = here.broker(redis=redis)
    session, outages, pauses = (
        Session(split_addresses(f"{standby.address},{leader.address}"), None),
        [],
        [],
    )
    session.on_connection = outages.append
    # On a loaded machine the standby may be slow to answer, and that must not look like an outage.
    monkeypatch.setattr("tunemq._transport.session._FIRST_FAILOVER_AFTER", 25)
    with monkeypatch.context() as patch:
        patch.setattr(time, "sleep", pauses.append)
        assert session.call("list") == {"experiments": []}

    assert (session.address, outages, sum(pauses)) == (leader.address, [], 0)
    session.close()
