"""Prints tunemq's results from Redis, one JSON record a line, as one member of a consumer group.

    python3 redis_group.py redis://localhost:6379

Redis remembers how far the group has read, so nothing is missed while this program is down. A
record is acknowledged after it was handled: a crash between the two repeats it, with the same id.
"""

import argparse
import signal
import sys
import time
from typing import Any

import redis

STREAM = "tunemq:results"
BATCH = 100


def handle(record: str) -> None:
    """Your service goes here."""
    print(record, flush=True)


def number(entry_id: str) -> int:
    """The record with the id 17 is the entry `17-0`."""
    return int(entry_id.partition("-")[0])


def process(store: Any, group: str, entries: list[Any]) -> None:
    for entry_id, fields in entries:
        if fields:
            handle(fields["json"])
        else:
            print(f"missed record {number(entry_id)}", file=sys.stderr)
        store.xack(STREAM, group, entry_id)


def consume(store: Any, group: str, name: str) -> None:
    try:
        store.xgroup_create(STREAM, group, id="0", mkstream=True)
    except redis.ResponseError as error:
        if "BUSYGROUP" not in str(error):
            raise

    # First what this member was given, but had not acknowledged when it last stopped.
    while entries := store.xreadgroup(group, name, {STREAM: "0"}, BATCH)[0][1]:
        process(store, group, entries)

    while True:
        # In one transaction, so that a gap is not just what another member took in between.
        with store.pipeline() as both:
            both.xinfo_groups(STREAM)
            both.xreadgroup(group, name, {STREAM: ">"}, BATCH)
            groups, batch = both.execute()
        last = next(info["last-delivered-id"] for info in groups if info["name"] == group)
        if not batch:
            store.xread({STREAM: last}, count=1, block=5000)
            continue
        entries = batch[0][1]
        if missed := number(entries[0][0]) - number(last) - 1:
            print(f"missed {missed} records, which the capped stream dropped", file=sys.stderr)
        process(store, group, entries)


def main() -> None:
    parser = argparse.ArgumentParser(description="Prints tunemq's results from Redis.")
    parser.add_argument("url", help="redis://[USER:PASSWORD@]HOST:PORT")
    parser.add_argument("--group", default="example", help="each group gets every record")
    parser.add_argument("--name", default="first", help="members of a group share its records")
    args = parser.parse_args()

    signal.signal(signal.SIGINT, signal.SIG_DFL)
    store = redis.Redis.from_url(args.url, decode_responses=True, socket_timeout=30)
    while True:
        try:
            consume(store, args.group, args.name)
        except (redis.AuthenticationError, redis.ResponseError) as error:
            sys.exit(f"Redis refuses: {error}")
        except (redis.ConnectionError, redis.TimeoutError) as error:
            print(f"waiting for Redis: {error}", file=sys.stderr)
            time.sleep(1)


if __name__ == "__main__":
    main()
