"""The JSON API, the streams and the metrics of `tunemq ui`."""

import fcntl
import http.client
import itertools
import json
import os
import re
import signal
import termios
import time
from urllib.parse import quote

import pytest
from dashboard import Dashboard, Reader, messages
from processes import PATIENCE, wait_until
from trials import bowl, jobs, wait_for_file


def test_the_api_gives_what_the_commands_give(tunemq):
    script = f'[ "$TUNEMQ_TRIAL" != 2 ] || exit 7\n{bowl()["script"]}'
    tunemq("run", tunemq.write("bowl.json", bowl(trials=12, script=script)))
    ui = Dashboard(tunemq)
    base = "/api/experiments/bowl"

    assert ui.json("/api/experiments") == [ui.json(base)] == [tunemq.json("status")]
    assert ui.json(f"{base}/trials") == tunemq.results()
    assert ui.json(f"{base}/trials?from=3&limit=2") == tunemq.results()[3:5]
    assert ui.json(f"{base}/trials?from=12") == []
    assert ui.json(f"{base}/trials?state=failed,pruned") == tunemq.results()[2:3]
    assert ui.json(f"{base}/trials?state=completed&from=1&limit=2") == tunemq.results()[1:4:2]
    assert ui.json(f"{base}/trials?revision=2") == []
    assert ui.get(f"{base}/results.csv").text == tunemq("results", "--format", "csv").stdout
    assert ui.json(f"{base}/errors") == tunemq.json("errors")
    assert ui.json(f"{base}/importances") == tunemq.json("importances")
    assert ui.json(f"{base}/front") == [tunemq.json("status")["best"]]
    assert ui.json(f"{base}/spec")["trials"] == 12
    assert ui.json(f"{base}/axes") == {
        "objectives": [{"metric": "loss", "maximize": False}],
        "parameters": [{"name": "x", "scale": "linear", "integer": False}],
    }
    trial = ui.json(f"{base}/trials/4")
    again = tunemq.spawn("sh", "-c", trial["command"]).wait()
    assert again.stdout == ui.get(f"{base}/trials/4/log").text
    assert trial["record"]["peak_memory"] > 0

    for path, status, cause in [
        ("/api/experiments/nope", 404, "nope"),
        ("/api/experiments/nope/events", 404, "nope"),
        ("/api/nope", 404, "/api/nope"),
        ("/assets/nope.js", 404, "nope.js"),
        (f"{base}/trials/12", 404, "no trial 12"),
        (f"{base}/trials/x", 400, "whole number"),
        (f"{base}/trials?limit=0", 400, "limit"),
        (f"{base}/trials?state=broken", 400, "completed, pruned"),
        (f"{base}/spec?revision=2", 404, "revision"),
        ("/api/compare/bowl/nope", 404, "nope"),
        (f"{base}/trials/0/log?attempt=2", 404, "no attempt 2"),
        (f"{base}/trials/0/stack", 409, "not running"),
        (f"{base}/events?after=-1", 400, "after"),
        (f"{base}%zz", 400, "hex"),
    ]:
        reply = ui.get(path)
        assert reply.status == status, path
        assert cause in json.loads(reply.text)["error"]["message"]


def test_serves_long_curves_logs_and_files_but_no_link(tunemq):
    secret = tunemq.folder("outside") / "secret"
    secret.write_text("not an artifact")
    script = f"""
        seq -f 'loss=%g' 1000
        cd "$TUNEMQ_TRIAL_DIR"; mkdir plots; seq 300000 > 'plots/a b.html'
        ln -s {secret} link; ln -s {secret.parent} folder
    """
    tunemq("run", tunemq.write("t.json", {"script": script, "minimize": "loss", "trials": 1}))
    ui = Dashboard(tunemq)
    trial = "/api/experiments/t/trials/0"

    steps = [one["step"] for one in ui.json("/api/experiments/t/trials?details=1")[0]["reports"]]
    assert (len(steps), steps[0], steps[-1]) == (100, 1, 1000)
    assert len(ui.json(trial)["reports"]) == 1000
    assert ui.get(f"{trial}/log?tail=22").text.splitlines()[1:] == ["loss=999", "loss=1000"]

    content = "".join(f"{n + 1}\n" for n in range(300000))
    assert ui.json(f"{trial}/artifacts") == [{"path": "plots/a b.html", "size": len(content)}]
    download = ui.get(f"{trial}/artifacts/plots/a%20b.html")
    assert download.text == content
    assert download.headers["Content-Disposition"] == "attachment; filename*=UTF-8''a%20b.html"
    for path in ["link", "folder/secret", "plots", quote(f"../../../../..{secret}", safe="")]:
        assert ui.get(f"{trial}/artifacts/{path}").status == 404


def test_streams_go_on_from_any_cursor(tunemq):
    tunemq("run", tunemq.write("bowl.json", bowl(trials=3)))
    events = [json.loads(line) for line in tunemq("watch", "--json").stdout.splitlines()]
    numbered = list(enumerate(events, 1))
    ui = Dashboard(tunemq)
    path = "/api/experiments/bowl/events"

    assert list(messages(ui.open(path))) == numbered
    assert list(messages(ui.open(f"{path}?after=4"))) == numbered[4:]
    assert list(messages(ui.open(f"{path}?after=4", {"Last-Event-ID": "7"}))) == numbered[7:]
    assert ui.get(f"{path}?after={len(events)}").status == 204
    assert ui.get(f"{path}?after={len(events) + 1}").status >= 400

    feed = list(itertools.islice(messages(ui.open("/api/results", {"Last-Event-ID": "1"})), 3))
    assert [(number, record["id"]) for number, record in feed] == [(2, 2), (3, 3), (4, 4)]


def test_a_stream_from_now_skips_the_past_and_says_where_it_starts(tunemq):
    tunemq.broker()
    tunemq.agent("one")
    tunemq("submit", tunemq.write("past.json", jobs("true", 2)), "--wait")
    ui = Dashboard(tunemq)
    assert ui.get("/api/experiments/past/events?after=now").status == 204

    last = ui.json("/api/broker")["last_result"]
    feed = ui.open("/api/results?after=now")
    assert next(line for line in feed if line.startswith(b"id")) == f"id: {last}\n".encode()
    before = time.time()
    tunemq("submit", tunemq.write("future.json", jobs("true", 1)))
    number, record = next(messages(feed))
    assert (number, record["experiment"]) == (last + 1, "future")
    assert record["time"] == pytest.approx(before, abs=PATIENCE)


def test_200_streams_block_nothing_and_outlast_a_restart_of_the_broker(tunemq):
    gate = tunemq.root / "gate"
    broker = tunemq.broker(redis=tunemq.redis())
    tunemq.agent("one", "--cpus", "1")
    tunemq("submit", tunemq.write("jobs.json", jobs(wait_for_file(gate), 3)))
    tunemq.wait_for_trials("running")
    ui = Dashboard(tunemq)
    path = "/api/experiments/jobs/events"
    streams = [ui.open(f"{path}?after={index % 3}") for index in range(200)]
    assert ui.get("/healthz").status == 200

    broker.kill()
    assert ui.get("/healthz").status == 503
    broker.start()
    gate.touch()

    seen = [[number for number, _ in messages(stream)] for stream in streams]
    status = ui.json("/api/experiments/jobs")
    assert status["counts"]["completed"] == 3
    for index, numbers in enumerate(seen):
        assert numbers == list(range(index % 3 + 1, status["seq"] + 1))


def test_metrics_show_the_queue_the_devices_and_the_latencies(tunemq):
    broker = tunemq.broker(redis=tunemq.redis())
    device = 'a"b\\c}'
    tunemq.agent("one", "--cpus", "2", "--gpus", device)
    spec = jobs(f'[ "$PARAM_n" = 0 ] || {wait_for_file("never")}', 5, resources={"gpus": 0.75})
    tunemq("submit", tunemq.write("jobs.json", spec))
    ui = Dashboard(tunemq)
    tunemq.wait_for_trials("completed")
    wait_until(lambda: [w["trial"] for w in ui.json("/api/agents")[0]["running"]] == [1])
    wait_until(lambda: ui.metrics()["tunemq_device_reserved_ratio", "one", "gpu", device] == 0.75)

    metrics = ui.metrics()
    assert metrics["tunemq_trials", "jobs", "completed"] == 1
    assert metrics["tunemq_queue_depth", "jobs"] == 3
    assert metrics["tunemq_agent_capacity", "one", "cpus"] == 2
    assert metrics["tunemq_agent_reserved", "one", "cpus"] == 1
    for name in ["tunemq_commit_seconds", "tunemq_dispatch_seconds"]:
        buckets = [value for key, value in metrics.items() if key[0] == f"{name}_bucket"]
        assert buckets == sorted(buckets)
        assert buckets[-1] == metrics[f"{name}_count",] > 0
    assert "sleep" in ui.get("/api/experiments/jobs/trials/1/stack").text

    broker.kill()
    assert ui.metrics() == {("tunemq_broker_up",): 0}


def test_keeps_a_connection_and_stops_with_streams_open(tunemq):
    tunemq.broker()
    ui = Dashboard(tunemq)
    connection = http.client.HTTPConnection("127.0.0.1", ui.port)
    for method, body in [("GET", b"[]\n"), ("HEAD", b""), ("GET", b"[]\n")]:
        connection.request(method, "/api/experiments")
        response = connection.getresponse()
        assert (response.read(), response.will_close) == (body, False)
    connection.request("GET", "/api/results")
    assert connection.getresponse().headers["Content-Type"] == "text/event-stream"

    ui.process.signal(signal.SIGINT)
    ui.process.wait(expect=0)


def test_run_serves_the_dashboard_until_it_ends(tunemq):
    gate = tunemq.root / "gate"
    run = tunemq.start("run", tunemq.write("jobs.json", jobs(wait_for_file(gate), 1)), "--ui")
    port = wait_until(lambda: re.search(r"Dashboard: http://127.0.0.1:(\d+)/", run.stderr))[1]
    assert Reader(int(port)).json("/api/experiments/jobs")["state"] == "running"

    gate.touch()
    assert "For the dashboard again: tunemq ui" in run.wait().stderr
    tunemq.assert_nothing_left()


def test_on_a_terminal_the_dashboard_outlasts_the_run(tunemq):
    keyboard, terminal = os.openpty()
    run = tunemq.start(
        *["run", "--ui", "--quiet", "--", "false"],
        stdin=terminal,
        stderr=terminal,
        env={"TERM": "xterm"},
        preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
    )
    os.close(terminal)
    with open(keyboard, "r+b", buffering=0) as screen:
        last_words = next(line for line in screen if b"until Ctrl-C" in line)
        ui = Reader(int(re.search(rb":(\d+)/", last_words)[1]))
        assert ui.json("/api/experiments/false")["state"] == "failed"

        screen.write(b"\x03")
        run.wait(expect=1)


def test_brokers_and_agents_log_json(tunemq):
    broker = tunemq.broker("--log-json")
    agent = tunemq.agent("one", "--log-json")
    tunemq.wait_for_agents(1)
    for process in [agent.stop(), broker.process.stop()]:
        lines = [json.loads(line) for line in process.stderr.splitlines()]
        assert lines
        assert all(line.keys() == {"time", "level", "message"} for line in lines)


def test_hints_when_trials_reserve_far_more_than_they_use(tunemq):
    spec = jobs("sleep 2.2", 4, resources={"cpus": 2, "memory": "256MiB"})
    tunemq("run", tunemq.write("idle.json", spec), "--cpus", "8")

    cpus, memory = Dashboard(tunemq).json("/api/experiments/idle")["hints"][-2:]
    assert cpus.startswith("trials reserve 2 CPUs")
    assert memory.startswith("trials reserve 256MiB")
