"""The private store under each real server: Debian's Redis 7, and Redis 8 and Valkey.

VALKEY_SERVER and REDIS_8_SERVER name the last two programs, which conda-forge has.
"""

import os
import shutil

import pytest
import redis
from processes import children, command_line, wait_until
from workspace import BINARY

SERVERS = {
    "redis-7": ("redis-server", "/usr/bin/redis-server"),
    "redis-8": ("redis-server", os.environ["REDIS_8_SERVER"]),
    "valkey": ("valkey-server", os.environ["VALKEY_SERVER"]),
}
SPEC = {
    "name": "bowl",
    "command": ["/bin/echo", "y={x}"],
    "params": {"x": {"uniform": [0, 1]}},
    "minimize": "y",
}


def install(tunemq, *servers):
    """From now on, these are the only servers on PATH."""
    for server in servers:
        name, program = SERVERS[server]
        if not (link := tunemq.folder(server) / name).exists():
            link.symlink_to(os.path.abspath(program))
    tunemq.env["PATH"] = os.pathsep.join(str(tunemq.folder(server)) for server in servers)


def rewrite(tunemq, server, binary, filler=0):
    """Has a server rewrite the store, as it does by itself once that has grown.

    With `binary`, the result is what tunemq 0.1.0 leaves. `filler` adds that many keys.
    """
    socket = tunemq.root / "rewrite.sock"
    words = ["--port", 0, "--unixsocket", socket, "--dir", tunemq.path / ".tunemq/redis"]
    words += ["--appendonly", "yes", "--aof-use-rdb-preamble", "yes" if binary else "no"]
    process = tunemq.spawn(os.path.abspath(SERVERS[server][1]), *words, "--save", "")
    wait_until(lambda: "ready to accept" in process.stdout.lower(), server)
    with redis.Redis(unix_socket_path=str(socket)) as client:
        client.eval("for n = 1, ARGV[1] do redis.call('SET', n, n) end", 0, filler)
        client.bgrewriteaof()
        wait_until(lambda: not client.info("persistence")["aof_rewrite_in_progress"], "a rewrite")
    process.stop()
    assert bool(binary_snapshots(tunemq)) == binary


def binary_snapshots(tunemq):
    return list(tunemq.path.glob(".tunemq/redis/*/*.rdb"))


def stored_files(tunemq):
    return {file.name: file.read_bytes() for file in tunemq.path.glob(".tunemq/redis/*/*")}


@pytest.mark.parametrize("writer", SERVERS)
def test_a_folder_goes_from_each_server_to_the_others_under_any_locale(tunemq, writer):
    tunemq.env |= {"LC_ALL": "xx_XX.UTF-8", "LANG": "xx_XX.UTF-8"}
    install(tunemq, writer)
    tunemq.run(SPEC | {"trials": 2})
    del tunemq.env["LC_ALL"], tunemq.env["LANG"]
    rewrite(tunemq, writer, binary=False)
    tunemq.env["LC_COLLATE"] = "xx_XX.UTF-8"
    records = tunemq.run(SPEC | {"trials": 3})

    for trials, reader in enumerate([*sorted(SERVERS.keys() - {writer}), writer], 4):
        install(tunemq, reader)
        earlier, records = records, tunemq.run(SPEC | {"trials": trials})
        assert (records[:-1], records[-1]["state"]) == (earlier, "completed")


@pytest.mark.parametrize("writer", SERVERS)
def test_a_folder_of_the_first_release_is_converted_once(tunemq, writer):
    install(tunemq, writer)
    records = tunemq.run(SPEC | {"trials": 3})
    rewrite(tunemq, writer, binary=True)

    install(tunemq, "valkey", writer)
    assert tunemq.results() == records
    assert not binary_snapshots(tunemq)
    for reader in SERVERS:
        install(tunemq, reader)
        assert tunemq.results() == records


@pytest.mark.parametrize(
    ("writer", "others", "advice"),
    [
        ("redis-8", ["valkey", "redis-7"], ["Redis 8.", "conda-forge redis-server"]),
        ("valkey", ["redis-7"], ["of Valkey ", "conda-forge valkey-server"]),
    ],
)
def test_a_folder_that_no_server_reads_says_what_to_install(tunemq, writer, others, advice):
    install(tunemq, writer)
    tunemq.run(SPEC | {"trials": 2})
    rewrite(tunemq, writer, binary=True)
    before = stored_files(tunemq)

    install(tunemq, *others)
    message = tunemq("results", expect=3).stderr
    assert [words for words in advice if words not in message] == []
    assert "--fix" not in message  # Redis's own advice would erase the store.
    assert stored_files(tunemq) == before


def test_an_interrupted_conversion_loses_nothing(tunemq):
    install(tunemq, "redis-8")
    records = tunemq.run(SPEC | {"trials": 3})
    rewrite(tunemq, "redis-8", binary=True, filler=500_000)
    install(tunemq, "valkey", "redis-8")

    def unfinished():
        return list(tunemq.path.glob(".tunemq/redis/temp-*"))

    broker = tunemq.start("broker", "--listen", f"ipc://{tunemq.root}/broker.sock")
    wait_until(unfinished, "the conversion to begin")
    broker.kill()
    tunemq.assert_nothing_left()
    assert binary_snapshots(tunemq)

    assert tunemq.results() == records
    assert (binary_snapshots(tunemq), unfinished()) == ([], [])
    install(tunemq, "valkey")
    assert tunemq.results() == records


def test_the_bundled_server_comes_first_and_then_valkey(tunemq):
    program = shutil.copy(BINARY, tunemq.folder("prefix/bin"))
    link = tunemq.folder("elsewhere") / "tunemq"
    link.symlink_to(program)
    bundled = tunemq.folder("prefix/libexec/tunemq") / "valkey-server"
    bundled.symlink_to(os.path.abspath(SERVERS["valkey"][1]))
    install(tunemq, "redis-7", "valkey")
    on_path = [tunemq.folder("valkey") / "valkey-server", tunemq.folder("redis-7") / "redis-server"]

    for expected in [bundled, *on_path]:
        broker = tunemq.spawn(link, "broker", "--listen", f"ipc://{tunemq.root}/broker.sock")
        wait_until(lambda broker=broker: "leading" in broker.stderr, "the broker")
        (server,) = children(broker.pid)
        assert str(expected) in command_line(server)
        broker.stop()
        expected.unlink()
