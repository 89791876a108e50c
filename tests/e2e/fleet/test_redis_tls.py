"""A fleet's broker on `rediss://`, against a real server with certificates made here."""

import subprocess

import pytest
from processes import free_port, wait_until
from workspace import Server

BATCH = {"name": "batch", "command": "true", "params": {"n": [1, 2, 3]}, "ship": False}


@pytest.fixture(scope="module")
def pem(tmp_path_factory):
    """A folder with two authorities, and a certificate from `ca` for the name localhost alone."""
    folder = tmp_path_factory.mktemp("pem")

    def issue(name, *words):
        request = "openssl req -x509 -nodes -days 2 -newkey ec -pkeyopt ec_paramgen_curve:P-256"
        files = ["-subj", f"/CN={name}", "-keyout", f"{name}.key", "-out", f"{name}.crt"]
        subprocess.run([*request.split(), *files, *words], cwd=folder, check=True)

    issue("ca")
    issue("other-ca")
    signed = ["-CA", "ca.crt", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE"]
    issue("server", *signed, "-addext", "subjectAltName=DNS:localhost")
    issue("client", *signed)
    return folder


def tls_settings(pem, port, asks_for_certificate=False):
    return {
        "bind": "127.0.0.1",
        "port": 0,
        "tls-port": port,
        "tls-cert-file": pem / "server.crt",
        "tls-key-file": pem / "server.key",
        "tls-ca-cert-file": pem / "ca.crt",
        "tls-auth-clients": "yes" if asks_for_certificate else "no",
    }


def start_redis(tunemq, pem, *more, **options):
    port = free_port()
    settings = tls_settings(pem, port, **options)
    settings |= {"dir": tunemq.folder("redis"), "appendonly": "yes", "appendfsync": "always"}
    words = [word for name, value in settings.items() for word in (f"--{name}", value)]
    return Server(lambda: tunemq.spawn("redis-server", *words, *more), port, "Redis").start()


def run_batch(tunemq, spec=BATCH):
    tunemq("submit", tunemq.write("batch.yaml", spec))
    tunemq.agent(spec["name"])
    tunemq("watch", spec["name"])
    return [record["state"] for record in tunemq.results(spec["name"])]


def refusal(tunemq, address):
    flags = ["--listen", f"tcp://127.0.0.1:{free_port()}", "--redis", address]
    return tunemq("broker", *flags, expect=3).stderr


def test_keeps_experiments_over_tls_and_reconnects(tunemq, pem):
    store = start_redis(tunemq, pem, "--requirepass", "secret")
    broker = tunemq.broker(
        redis=f"rediss://:secret@localhost:{store.port}/2?ssl_ca_certs={pem}/ca.crt"
    )
    # Its events span many TLS records.
    large = BATCH | {"params": {"n": [1, 2, 3], "text": "x" * 60_000}}
    assert run_batch(tunemq, large) == ["completed"] * 3

    store.kill()
    wait_until(lambda: "Redis at localhost" in broker.process.stderr, "the broker to notice")
    store.start()
    assert run_batch(tunemq, BATCH | {"name": "second"}) == ["completed"] * 3
    assert [record["params"]["text"] for record in tunemq.results("batch")] == ["x" * 60_000] * 3


def test_trusts_the_authorities_of_the_system(tunemq, pem):
    store = start_redis(tunemq, pem)
    tunemq.env["SSL_CERT_FILE"] = str(pem / "ca.crt")
    tunemq.broker(redis=f"rediss://localhost:{store.port}")
    assert tunemq.json("list") == []


def test_refuses_a_server_that_cannot_prove_who_it_is(tunemq, pem):
    port = start_redis(tunemq, pem).port
    for host, query, cause in [
        ("127.0.0.1", f"?ssl_ca_certs={pem}/ca.crt", "certificate is not for 127.0.0.1"),
        ("localhost", f"?ssl_ca_certs={pem}/other-ca.crt", "certificate is not trusted"),
        ("localhost", "", "ssl_ca_certs=FILE"),
        ("localhost", f"?ssl_ca_certs={pem}/absent.crt", "absent.crt: No such file"),
        ("localhost", f"?ssl_ca_certs={pem}/ca.key", "PEM"),
    ]:
        assert cause in refusal(tunemq, f"rediss://{host}:{port}{query}")


def test_refuses_a_trusted_certificate_for_another_name(tunemq, pem):
    other = ["--tls-cert-file", pem / "client.crt", "--tls-key-file", pem / "client.key"]
    address = f"rediss://localhost:{start_redis(tunemq, pem, *other).port}"
    assert "not for localhost" in refusal(tunemq, f"{address}?ssl_ca_certs={pem}/ca.crt")


def test_shows_its_own_certificate_to_a_server_that_asks(tunemq, pem):
    store = start_redis(tunemq, pem, asks_for_certificate=True)
    address = f"rediss://localhost:{store.port}?ssl_ca_certs={pem}/ca.crt"
    assert "ssl_certfile=FILE" in refusal(tunemq, address)

    tunemq.broker(redis=f"{address}&ssl_certfile={pem}/client.crt&ssl_keyfile={pem}/client.key")
    assert tunemq.json("list") == []


def test_asks_sentinels_over_tls(tunemq, pem):
    master, port = start_redis(tunemq, pem), free_port()
    lines = [f"{name} {value}" for name, value in tls_settings(pem, port).items()]
    lines += ["tls-replication yes", "sentinel resolve-hostnames yes"]
    lines += ["sentinel announce-hostnames yes", f"sentinel monitor main localhost {master.port} 1"]
    config = tunemq.write("../sentinel.conf", "\n".join(lines) + "\n")
    Server(lambda: tunemq.spawn("redis-server", config, "--sentinel"), port, "sentinel").start()

    address = f"rediss+sentinel://localhost:{port}/main?ssl_ca_certs={pem}"
    assert "not trusted" in refusal(tunemq, f"{address}/other-ca.crt")
    tunemq.broker(redis=f"{address}/ca.crt")
    assert run_batch(tunemq) == ["completed"] * 3
