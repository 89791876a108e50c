"""libcurl and OpenSSL are loaded on first use, so only S3 and `rediss://` depend on them."""

import socket

import pytest
from processes import free_port


@pytest.fixture
def server():
    """The address of a socket that accepts connections, and says nothing."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield f"127.0.0.1:{listener.getsockname()[1]}"


def break_library(tunemq, name):
    """An empty file of that name is found first, and cannot be loaded."""
    (tunemq.folder("lib") / name).touch()
    tunemq.env["LD_LIBRARY_PATH"] = str(tunemq.folder("lib"))


def broker_error(tunemq, *flags):
    return tunemq("broker", "--listen", f"tcp://127.0.0.1:{free_port()}", *flags, expect=3).stderr


def test_only_s3_needs_libcurl(tunemq, server):
    break_library(tunemq, "libcurl.so.4")
    spec = {"name": "echo", "command": "echo y={x}", "params": {"x": [1]}, "minimize": "y"}
    assert [record["score"] for record in tunemq.run(spec)] == [1]

    tunemq.env |= {"AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": "secret"}
    tunemq.env["AWS_ENDPOINT_URL"] = tunemq.env["AWS_ENDPOINT_URL_S3"] = f"http://{server}"
    assert "S3 needs libcurl 7.88" in broker_error(tunemq, "--blobs", "s3://bucket/prefix")


def test_tls_without_openssl_says_what_to_install(tunemq, server):
    break_library(tunemq, "libssl.so.3")
    assert "TLS needs OpenSSL 3" in broker_error(tunemq, "--redis", f"rediss://{server}")
