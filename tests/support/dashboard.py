"""Starts `tunemq ui`, and reads it as programs do."""

import http.client
import json
from typing import NamedTuple

from processes import PATIENCE, free_port
from prometheus_client.parser import text_string_to_metric_families
from workspace import Server

# Runs if a page ever takes it for markup.
MARKUP = '</script><img src=x onerror="window.injected=1"><!--'


class Reply(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    text: str


class Reader:
    def __init__(self, port):
        self.port = port

    def open(self, path, headers=None, method="GET"):
        """The response, with its body still to be read."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        connection.request(method, path, headers={"Connection": "close"} | (headers or {}))
        return connection.getresponse()

    def get(self, path, headers=None, method="GET"):
        with self.open(path, headers, method) as response:
            return Reply(response.status, response.headers, response.read().decode())

    def json(self, path):
        reply = self.get(path)
        assert reply.status == 200, reply.text
        return json.loads(reply.text)

    def metrics(self):
        """Each sample of /metrics, by its name and the values of its labels."""
        families = text_string_to_metric_families(self.get("/metrics").text)
        samples = [sample for family in families for sample in family.samples]
        return {(one.name, *one.labels.values()): one.value for one in samples}


class Dashboard(Server, Reader):
    def __init__(self, tunemq, *arguments, env=None):
        port = free_port()
        words = ["ui", "--listen", f"127.0.0.1:{port}", *arguments]
        super().__init__(lambda: tunemq.start(*words, env=env), port, f"http://127.0.0.1:{port}")
        self.start()


def messages(response):
    """The id and the parsed data of each Server-Sent Event, until the stream ends."""
    fields = {}
    for line in response:
        name, _, value = line.decode().rstrip("\n").partition(": ")
        if name in ("id", "data"):
            fields[name] = json.loads(value)
        elif line == b"\n" and "data" in fields:
            yield fields.pop("id"), fields.pop("data")
