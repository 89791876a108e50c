"""`tunemq doctor`, on a healthy machine and on ones that lack something."""

import json
import os
import shutil

from processes import free_port
from workspace import BINARY


def checks(process):
    return {check["name"]: check for check in json.loads(process.stdout)["checks"]}


def test_describes_a_healthy_machine_and_leaves_nothing_behind(tunemq):
    report = tunemq.json("doctor")

    assert report["ok"]
    assert sorted(report["cores"]) == sorted(os.sched_getaffinity(0))
    assert report["memory"] > 0
    assert "redis-server" in tunemq("doctor").stdout
    assert not list(tunemq.path.iterdir())


def test_says_how_to_get_redis(tunemq):
    found = checks(tunemq("doctor", "--json", env={"PATH": str(tunemq.path)}, expect=1))

    assert found["redis-server"]["status"] == "fault"
    assert "apt install redis-server" in found["redis-server"]["advice"]
    assert found["python3"]["status"] == "warning"


def test_refuses_a_redis_that_is_old_or_broken(tunemq):
    for body, cause in [("echo Redis server v=3.2.6", "3.2.6"), ("echo no lib; exit 9", "no lib")]:
        tunemq.write("redis-server", f"#!/bin/sh\n{body}\n", executable=True)

        found = checks(tunemq("doctor", "--json", env={"PATH": str(tunemq.path)}, expect=1))

        assert cause in found["redis-server"]["found"]


def test_only_warns_where_the_strict_sandbox_cannot_be_enforced(tunemq):
    (tunemq.path / "redis-server").symlink_to(shutil.which("redis-server"))
    no_bubblewrap = {"PATH": str(tunemq.path), "TUNEMQ_SANDBOX": "bubblewrap"}

    found = checks(tunemq("doctor", "--json", env=no_bubblewrap))

    assert found["sandbox"]["status"] == "warning"


def test_misses_the_supervisor_beside_a_copied_binary(tunemq):
    copy = shutil.copy(BINARY, tunemq.path)

    found = checks(tunemq.spawn(copy, "doctor", "--json").wait(1))

    assert found["supervisor"]["status"] == "fault"


def test_finds_folders_that_cannot_be_used(tunemq):
    file = tunemq.write("file", "")
    claims = {"TUNEMQ_HOST_DIR": str(file)}

    found = checks(tunemq("doctor", "--json", "--dir", "file/state", env=claims, expect=1))

    assert found["dir"]["status"] == found["claims"]["status"] == "fault"


def test_needs_no_redis_beside_a_broker_that_answers(tunemq):
    tunemq.broker()

    found = checks(tunemq("doctor", "--json", env={"PATH": str(tunemq.path)}))

    assert found["broker"]["status"] == "ok"
    assert found["redis-server"]["status"] == "warning"


def test_fails_for_a_broker_that_does_not_answer(tunemq):
    address = f"tcp://127.0.0.1:{free_port()}"

    found = checks(tunemq("doctor", "--json", "--broker", address, expect=1))

    assert address in found["broker"]["found"]
