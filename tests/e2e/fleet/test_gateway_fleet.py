"""What `tunemq ui` tells autoscalers and monitors, and what a large report holds."""

import json
import re

from dashboard import Dashboard
from processes import wait_until
from trials import jobs, wait_for_file

RESOURCES = ["cpus", "gpus", "xpus", "memory", "custom.licence"]


def test_demand_counts_only_what_could_run_now(tunemq):
    def totals(name):
        metrics = ui.metrics()
        return [metrics.get((f"tunemq_{name}", resource)) for resource in RESOURCES]

    def submit(name, count, **keys):
        tunemq("submit", tunemq.write(f"{name}.json", jobs(wait_for_file("never"), count, **keys)))

    tunemq.broker()
    ui = Dashboard(tunemq)
    wait_until(lambda: ui.get("/healthz").status == 200, "the broker")
    assert totals("demand") == totals("in_use") == [0, 0, 0, 0, None]
    tunemq.agent("one", "--cpus", "1", "--gpus", "g0", "--resource", "licence=1")
    wait_until(lambda: totals("demand") == [0] * 5, "the agent's own resource")

    submit("wanted", 31, resources={"gpus": 0.1, "memory": "64MiB", "custom": {"licence": 1}})
    wait_until(lambda: totals("in_use") == [1, 0.1, 0, 64 << 20, 1], "the first job")
    submit("capped", 50, concurrency=2)
    submit("unplaceable", 50, resources={"gpus": 8})
    submit("paused", 50)
    tunemq("pause", "paused")

    wait_until(lambda: totals("demand") == [32, 3, 0, 30 * 64 << 20, 30], "the demand")
    metrics = ui.metrics()
    assert metrics["tunemq_runnable_trials", "capped"] == 2
    assert metrics["tunemq_queue_depth", "paused"] == 50
    assert metrics["tunemq_experiment_bytes", "paused"] > 0


def test_a_full_redis_shows_in_health_and_its_cause_needs_the_token(tunemq):
    redis = tunemq.redis()
    tunemq.broker(redis=redis)
    ui = Dashboard(tunemq, env={"TUNEMQ_UI_TOKEN": "a-long-token"})
    token = {"Authorization": "Bearer a-long-token"}
    wait_until(lambda: ui.get("/healthz").status == 200, "the broker")

    tunemq.spawn("redis-cli", "-p", redis.port, "config", "set", "maxmemory", "1").wait()
    wait_until(lambda: '"full"' in ui.get("/healthz").text, "the broker to notice")

    reply = ui.get("/healthz")
    assert (reply.status, json.loads(reply.text).keys()) == (503, {"status", "version"})
    health = json.loads(ui.get("/healthz", token).text)
    assert health["status"] == "full"
    assert "maxmemory" in " ".join(health["warnings"])
    assert "tunemq_store_full 1\n" in ui.get("/metrics", token).text


def test_a_report_stays_under_10_mb_and_keeps_the_failure(tunemq):
    # Each `<` takes six bytes in a report, so the records alone would take 14 MB.
    tunemq.write("lines.txt", "".join(f"{n}{'<' * 30_000}\n" for n in range(80)))
    script = 'echo "$PARAM_f"; [ "$TUNEMQ_TRIAL" != 3 ]'
    spec = tunemq.write("wide.json", {"script": script, "each": {"f": "lines.txt"}})
    tunemq("run", spec, expect=None)

    tunemq("report", "-o", "wide.html")
    page = (tunemq.path / "wide.html").read_text()
    assert len(page.encode()) < 10_000_000
    data = json.loads(re.search(r'type="application/json"[^>]*>(.*?)</script>', page)[1])
    numbers = [record["trial"] for record in data["records"]]
    assert numbers == [3, *range(81 - len(numbers), 80)]
    assert f"the records of {len(numbers)} of 80 jobs" in data["left_out"][0]
    assert data["status"]["counts"]["completed"] == 79
    assert "3" in data["logs"]
