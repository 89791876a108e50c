"""Blobs on a real S3 server, which checks every signature. scripts/test-s3 runs these."""

import hashlib
import json
import re
import shutil
import subprocess

import pytest
from processes import Process, free_port, wait_until
from workspace import BINARY

BUCKET = "tests"
CREDENTIALS = {"AWS_ACCESS_KEY_ID": "tunemq", "AWS_SECRET_ACCESS_KEY": "not/a+secret"}


def signed(endpoint, method, path, body=""):
    """The body of the answer, or None unless it is a success."""
    words = ["curl", "--silent", "--fail", "--noproxy", "*", "--max-time", "30", "-X", method]
    words += ["--aws-sigv4", "aws:amz:us-east-1:s3", "--user", ":".join(CREDENTIALS.values())]
    words += ["--header", "x-amz-content-sha256: UNSIGNED-PAYLOAD", f"{endpoint}/{path}"]
    words += ["--data", body] if body else []
    done = subprocess.run(words, capture_output=True, text=True, check=False)
    return done.stdout if done.returncode == 0 else None


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    """The variables with which a broker finds the server."""
    folder = tmp_path_factory.mktemp("seaweedfs")
    key, secret = CREDENTIALS.values()
    user = {"name": key, "credentials": [{"accessKey": key, "secretKey": secret}]}
    (folder / "s3.json").write_text(json.dumps({"identities": [user | {"actions": ["Admin"]}]}))

    free = set()
    while len(free) < 8:
        free.add(free_port())
    ports = {
        f"{server}.{kind}": free.pop()
        for server in ("master", "volume", "filer", "s3")
        for kind in ("port", "port.grpc")
    }
    words = ["weed", "server", "-ip=127.0.0.1", f"-dir={folder}", "-master.telemetry=false"]
    words += ["-master.raftHashicorp", "-master.volumeSizeLimitMB=256", "-volume.max=100"]
    words += ["-volume.minFreeSpace=100MiB", "-s3", "-s3.config=s3.json", "-s3.port.iceberg=0"]
    words += ["-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"]
    words += [f"-{name}={port}" for name, port in ports.items()]
    server = Process(words, folder / "weed", cwd=folder)
    endpoint = f"http://127.0.0.1:{ports['s3.port']}"

    def takes_objects():
        assert server.returncode is None, str(server)
        signed(endpoint, "PUT", BUCKET)
        # For some seconds after its start, it takes new objects but stalls on replacing one.
        return all(signed(endpoint, "PUT", f"{BUCKET}/ready", "text") is not None for _ in range(2))

    try:
        wait_until(takes_objects, "SeaweedFS")
        yield CREDENTIALS | {"AWS_ENDPOINT_URL_S3": endpoint, "no_proxy": "127.0.0.1"}
    finally:
        server.kill()


def test_keeps_the_contract_of_a_blob_store(tunemq, s3):
    suite = tunemq.spawn(
        BINARY.with_name("broker_blobs_test"),
        "--gtest_filter=*/s3",
        env=s3 | {"TUNEMQ_TEST_BUCKET": BUCKET},
    ).wait(timeout=280)

    assert "[       OK ] Any/Store.HoldsABlobOfSeveralParts/s3" in suite.stdout
    assert "[       OK ] Any/Packs.KeepAGapInALog/s3" in suite.stdout


def test_brokers_that_share_only_a_bucket_lose_no_file(tunemq, s3):
    tunemq.env |= s3
    store = tunemq.redis()
    first = tunemq.broker("--blobs", f"s3://{BUCKET}/fleet", redis=store)
    tunemq.agent("a")
    tunemq.write("data", "shipped")
    script = 'cat data; head -c 20000000 /dev/urandom | tee "$TUNEMQ_TRIAL_DIR/model" | sha256sum'
    tunemq("submit", tunemq.write("job.json", {"script": script, "trials": 1}), "--wait")
    first.stop()
    shutil.rmtree(tunemq.folder("broker"))

    second = tunemq.broker("--blobs", f"s3://{BUCKET}/fleet", redis=store)
    tunemq.env["TUNEMQ_BROKER"] = second.address
    tunemq("pull", "job", 0, "out")

    digest = hashlib.sha256((tunemq.path / "out/model").read_bytes()).hexdigest()
    assert tunemq("logs", "job", 0).stdout == f"shipped{digest}  -\n"
    assert not (tunemq.folder("broker") / "blobs").exists()

    def listing():
        return signed(s3["AWS_ENDPOINT_URL_S3"], "GET", f"{BUCKET}?prefix=fleet%2Fexperiments")

    assert "artifacts</Key>" in listing()
    tunemq("delete", "job")
    wait_until(lambda: not re.search(r"[^/]</Key>", listing()), "the blobs to be removed")


@pytest.mark.parametrize(
    ("bucket", "secret", "status", "cause"),
    [
        (BUCKET, "mistaken", 3, "SignatureDoesNotMatch"),
        (BUCKET, "", 2, "needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"),
        ("absent", CREDENTIALS["AWS_SECRET_ACCESS_KEY"], 3, "NoSuchBucket"),
    ],
)
def test_a_broker_says_why_it_cannot_use_a_bucket(tunemq, s3, bucket, secret, status, cause):
    tunemq.env |= s3 | {"AWS_SECRET_ACCESS_KEY": secret}

    broker = tunemq.broker("--blobs", f"s3://{bucket}", wait=False)

    assert cause in broker.process.wait(status).stderr
