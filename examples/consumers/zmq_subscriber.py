"""Prints tunemq's results as they happen, one JSON record a line.

    tunemq broker --publish tcp://127.0.0.1:7702
    python3 zmq_subscriber.py tcp://127.0.0.1:7702

This is a live tap: the broker drops what a slow or absent subscriber cannot take. Ids have no gaps,
so a jump shows a loss. For every record, use redis_group.py.
"""

import argparse
import json
import os
import signal
import sys
from pathlib import Path

import zmq


def main() -> None:
    parser = argparse.ArgumentParser(description="Prints tunemq's results as they happen.")
    parser.add_argument("address", help="the broker's --publish address")
    parser.add_argument("--experiment", help="only this one; gaps in ids are then normal")
    parser.add_argument("--key", default=os.environ.get("TUNEMQ_KEY"), help="from tunemq keygen")
    args = parser.parse_args()

    signal.signal(signal.SIGINT, signal.SIG_DFL)
    socket = zmq.Context().socket(zmq.SUB)
    if args.key:
        keys = json.loads(Path(args.key).read_bytes())
        socket.curve_publickey = keys["public_key"].encode()
        socket.curve_secretkey = keys["secret_key"].encode()
        socket.curve_serverkey = keys["broker_key"].encode()
    socket.subscribe(args.experiment or "")
    socket.connect(args.address)

    last = None
    while True:
        topic, body = socket.recv_multipart()
        if args.experiment:
            # A subscription is a prefix: `digits` also brings `digits-2`.
            if topic.decode() != args.experiment:
                continue
        else:
            number = json.loads(body)["id"]
            if last is not None and number > last + 1:
                print(f"missed {number - last - 1} records", file=sys.stderr)
            last = number
        print(body.decode(), flush=True)


if __name__ == "__main__":
    main()
