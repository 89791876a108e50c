"""The recipe that sends a message when an experiment ends, against a webhook on loopback."""

import json
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from processes import wait_until
from trials import jobs
from workspace import ROOT

NOTIFY = ROOT / "examples/consumers/notify.py"


class Webhook(BaseHTTPRequestHandler):
    """Answers with each of the server's `errors` once, and then takes messages."""

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status = self.server.errors.pop(0) if self.server.errors else 200
        if status == 200:
            self.server.messages.append(body["text"])
        self.send_response(status)
        self.end_headers()


@pytest.fixture
def webhook(tunemq):
    with HTTPServer(("127.0.0.1", 0), Webhook) as server:
        server.errors, server.messages = [], []
        tunemq.env["WEBHOOK_URL"] = f"http://127.0.0.1:{server.server_port}/hook"
        tunemq.env["no_proxy"] = "127.0.0.1"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def notify(tunemq, after):
    watch = tunemq.start("watch", "--feed", "--json", "--after", after, stdout=subprocess.PIPE)
    with watch.popen.stdout as records:
        return tunemq.spawn(sys.executable, NOTIFY, stdin=records)


def test_sends_one_message_for_each_experiment_although_the_server_falters(tunemq, webhook):
    tunemq.broker()
    tunemq.agent("a")
    webhook.errors = [503]
    notifier = notify(tunemq, 0)
    search = {"command": "echo loss=0.25", "minimize": "loss", "params": {"x": ["<!channel> é"]}}

    tunemq("submit", tunemq.write("search.json", search), "--wait")
    tunemq("submit", tunemq.write("broken.json", jobs("exit 1", 1)), "--wait", expect=1)
    wait_until(lambda: notifier.stdout.count("sent record") == 2, "two messages")

    found, failed = webhook.messages
    assert found.startswith("search: completed")
    assert found.endswith("The best score is 0.25, with x=&lt;!channel&gt; é")
    assert failed.startswith("broken: failed")
    assert "503" in notifier.stderr


def test_exits_when_the_webhook_refuses(tunemq, webhook):
    tunemq.broker()
    tunemq.agent("a")
    webhook.errors = [404]
    tunemq("submit", tunemq.write("batch.json", jobs("true", 1)), "--wait")

    assert "404" in notify(tunemq, 0).wait(expect=1).stderr


def test_the_feed_from_now_skips_the_past_and_has_times(tunemq):
    tunemq.broker()
    tunemq.agent("a")
    tunemq("submit", tunemq.write("past.json", jobs("true", 1)), "--wait")
    began = time.time()
    watch = tunemq.start("watch", "--feed", "--json", "--after", "now")

    # It gives no sign of having started, other than its first record.
    tunemq.write("new.json", jobs("true", 1))
    wait_until(lambda: tunemq("submit", "new.json", "--wait", "--fresh") and "\n" in watch.stdout)

    first = json.loads(watch.stdout.partition("\n")[0])
    assert first["experiment"] == "new"
    assert began - 1 <= first["time"] <= time.time() + 1
