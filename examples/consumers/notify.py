"""Sends a message to a chat's webhook whenever an experiment ends.

    export WEBHOOK_URL=https://hooks.slack.com/services/...
    tunemq watch --feed --json --after now | python3 notify.py

It posts {"text": ...}, as Slack's and Mattermost's incoming webhooks expect. The address is a
secret, so it comes from the environment, where `ps` does not show it.
"""

import html
import http.client
import json
import os
import signal
import sys
import time
import urllib.error
import urllib.request
from http import HTTPStatus
from typing import Any

LONGEST_PAUSE = 60


def describe(record: dict[str, Any]) -> str:
    text = f"{record['experiment']}: {record['state']}"
    if record.get("reason"):
        text += f" ({record['reason']})"
    if (best := record["trial"]) and best.get("score") is not None:
        params = ", ".join(f"{name}={value}" for name, value in best["params"].items())
        text += f". The best score is {best['score']:g}, with {params}"
    # Slack would read <!channel> in a parameter or an error as a command.
    return html.escape(text, quote=False)


def send(url: str, text: str) -> None:
    """Tries until the server takes the message, and exits if it never will."""
    body = json.dumps({"text": text}).encode()
    request = urllib.request.Request(url, body, {"Content-Type": "application/json"})
    pause = 1
    while True:
        try:
            with urllib.request.urlopen(request, timeout=30):
                return
        except urllib.error.HTTPError as error:
            is_busy = error.code == HTTPStatus.TOO_MANY_REQUESTS
            if error.code < HTTPStatus.INTERNAL_SERVER_ERROR and not is_busy:
                sys.exit(f"The webhook refuses the message '{text}': {error}")
            print(f"trying again in {pause} s: {error}", file=sys.stderr)
        except (OSError, http.client.HTTPException) as error:
            print(f"trying again in {pause} s: {error}", file=sys.stderr)
        time.sleep(pause)
        pause = min(2 * pause, LONGEST_PAUSE)


def main() -> None:
    url = os.environ.get("WEBHOOK_URL", "")
    if not url.startswith(("https://", "http://")):
        sys.exit("Set WEBHOOK_URL to the webhook's address, which starts with https://")

    signal.signal(signal.SIGINT, signal.SIG_DFL)
    for line in sys.stdin.buffer:
        record = json.loads(line)
        if record["type"] == "experiment_finished":
            send(url, describe(record))
            print(f"sent record {record['id']}", flush=True)


if __name__ == "__main__":
    main()
