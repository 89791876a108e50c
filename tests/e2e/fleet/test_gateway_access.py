"""Who may read `tunemq ui`, and what it and `tunemq report` say to bad input."""

import socket
import sys

import pytest
from dashboard import Dashboard
from processes import free_port
from trials import jobs
from workspace import BINARY

TOKEN = "s3cret+token;=/"


@pytest.fixture
def absent_broker(tunemq):
    """The pages need none."""
    tunemq.env["TUNEMQ_BROKER"] = f"tcp://127.0.0.1:{free_port()}"


@pytest.mark.usefixtures("absent_broker")
def test_only_reads_and_only_for_its_own_names(tunemq):
    ui = Dashboard(tunemq, "--allow-host", "Tune.example")

    for host in ["localhost", "LOCALHOST:80", "127.0.0.1:9", "[::1]:9", "tune.example:443"]:
        assert ui.get("/", {"Host": host}).status == 200, host
    for host in ["other.example", "localhost.other.example", "127.0.0.1.other.example", ""]:
        for path in ["/", "/api/experiments", "/metrics"]:
            assert ui.get(path, {"Host": host}).status == 403, host
    for method in ["POST", "PUT", "DELETE", "OPTIONS"]:
        assert ui.get("/api/experiments", method=method).status == 405
    policy = ui.get("/").headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy
    assert "unsafe" not in policy

    for nonsense in [b"hello\r\n\r\n", b"GET / HTTP/1.1\r\nA: " + b"a" * 70_000]:
        with socket.create_connection(("127.0.0.1", ui.port)) as peer:
            peer.sendall(nonsense)
            assert peer.recv(12) == b"HTTP/1.1 400"


@pytest.mark.usefixtures("absent_broker")
def test_a_token_guards_all_but_health(tunemq):
    (tunemq.path / "token").write_bytes(f"\ufeff{TOKEN}\r\n".encode())
    ui = Dashboard(tunemq, "--token-file", "token")

    for path in ["/", "/assets/main.js", "/api/agents", "/api/results", "/metrics", "/?token=x"]:
        assert ui.get(path).status == 401, path
    assert ui.get("/", {"Authorization": "Bearer wrong"}).status == 401
    assert ui.get("/", {"Authorization": f"Bearer {TOKEN}"}).status == 200
    assert ui.get("/healthz").text == '{"status":"unreachable"}\n'

    login = ui.get(f"/?token={TOKEN}")
    assert (login.status, login.headers["Location"]) == (303, "./")
    cookie, *attributes = login.headers["Set-Cookie"].split("; ")
    assert "HttpOnly" in attributes
    assert ui.get("/", {"Cookie": f"other=1; {cookie}"}).status == 200
    assert TOKEN not in ui.process.stdout + ui.process.stderr


@pytest.mark.usefixtures("absent_broker")
def test_makes_up_a_token_off_loopback(tunemq):
    isolated = ["unshare", "--map-root-user", "--net"]
    if tunemq.spawn(*isolated, "true").wait(expect=None).returncode != 0:
        pytest.skip("needs a network namespace, so that no real interface is opened")
    probe = tunemq.write(
        "probe.py",
        """
        import fcntl, http.client, socket, struct, subprocess, sys
        SIOCSIFFLAGS, IFF_UP = 0x8914, 1
        fcntl.ioctl(socket.socket(), SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
        ui = subprocess.Popen([sys.argv[1], "ui", "--listen", "0.0.0.0:8080"], stdout=-1, text=True)
        token = ui.stdout.readline().strip().partition("?token=")[2]
        for headers in [{}, {"Authorization": f"Bearer {token}"}]:
            connection = http.client.HTTPConnection("127.0.0.1", 8080)
            connection.request("GET", "/", headers=headers)
            print(connection.getresponse().status)
        print(len(token))
        ui.kill()
        """,
    )
    done = tunemq.spawn(*isolated, sys.executable, probe, BINARY).wait()
    assert done.stdout.split() == ["401", "200", "32"]


@pytest.mark.usefixtures("absent_broker")
def test_says_why_it_cannot_start(tunemq):
    taken = Dashboard(tunemq).port

    assert "choose another port" in tunemq("ui", "--listen", taken, expect=2).stderr
    assert "HOST:PORT" in tunemq("ui", "--listen", "localhost", expect=2).stderr
    assert "missing" in tunemq("ui", "--token-file", "missing", expect=2).stderr
    assert "at least 8" in tunemq("ui", env={"TUNEMQ_UI_TOKEN": "short"}, expect=2).stderr


def test_a_report_goes_where_it_is_asked_to_and_holds_no_secret(tunemq):
    spec = jobs('echo "${TUNEMQ_UI_TOKEN:-withheld}"', 1, env={"API_KEY": "very-secret"})
    tunemq("run", tunemq.write("jobs.json", spec), env={"TUNEMQ_UI_TOKEN": "very-secret"})

    tunemq("report")
    page = (tunemq.path / "jobs.html").read_text()
    assert "API_KEY" in page
    assert "very-secret" not in page
    assert tunemq("report", "-o", "-").stdout.startswith("<!doctype html>")
    (tunemq.path / "link.html").symlink_to(tunemq.write("target.html", "old"))
    tunemq("report", "jobs", "-o", "link.html")
    assert (tunemq.path / "target.html").read_text().startswith("<!doctype html>")
    assert "absent/a.html" in tunemq("report", "-o", "absent/a.html", expect=2).stderr
