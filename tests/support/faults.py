"""Networks that can be cut and disks that can be filled, each in namespaces of the test's own."""

import contextlib
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from processes import wait_until


def allowed(*words):
    found = shutil.which(words[0])
    return found and subprocess.run(words, capture_output=True, check=False).returncode == 0


CAN_CUT_NETWORKS = allowed("unshare", "--net", "ip", "link", "add", "type", "veth")
needs_networks = pytest.mark.skipif(not CAN_CUT_NETWORKS, reason="network namespaces need root")
needs_disks = pytest.mark.skipif(
    not allowed("unshare", "--map-root-user", "--mount", "mount", "-t", "tmpfs", "none", "/mnt"),
    reason="this system allows no mount namespaces",
)


class Network:
    """Two hosts and a cable. `core` and `edge` are the words that start a program on each."""

    CORE_HOST = "10.77.0.1"

    def __init__(self, workspace):
        self._holders = [workspace.spawn("unshare", "--net", "sleep", "infinity") for _ in range(2)]
        for holder in self._holders:
            wait_until(lambda: self._is_apart(holder), "a network namespace")  # noqa: B023
        self.core, self.edge = (["nsenter", "--net", "--target", str(h.pid)] for h in self._holders)
        peer = f"peer name cable netns {self._holders[1].pid}"
        self._ip(self.core, f"link add cable type veth {peer}")
        for host, address in [(self.core, self.CORE_HOST), (self.edge, "10.77.0.2")]:
            self._ip(host, f"address add {address}/24 dev cable")
            self._ip(host, "link set lo up")
            self._ip(host, "link set cable up")

    @staticmethod
    def _is_apart(holder):
        return os.readlink(f"/proc/{holder.pid}/ns/net") != os.readlink("/proc/self/ns/net")

    @staticmethod
    def _ip(host, command):
        subprocess.run([*host, "ip", *command.split()], check=True)

    def cut(self):
        self._ip(self.edge, "link set cable down")

    def mend(self):
        self._ip(self.edge, "link set cable up")


class SmallDisk:
    """A folder of 16 MiB that only the programs started with `inside` see."""

    def __init__(self, workspace, name):
        self.path = workspace.folder(name)
        script = 'mount -t tmpfs -o size=16m none "$0" && echo mounted && exec sleep infinity'
        holder = workspace.spawn(
            "unshare", "--map-root-user", "--mount", "sh", "-c", script, self.path
        )
        wait_until(lambda: holder.stdout, "the mount")
        self.inside = ["nsenter", "--user", "--mount", "--preserve-credentials"]
        self.inside += ["--target", str(holder.pid)]
        self._filler = Path(f"/proc/{holder.pid}/root{self.path}/filler")

    def fill(self):
        with self._filler.open("wb", buffering=0) as filler, contextlib.suppress(OSError):
            while True:
                filler.write(bytes(1 << 16))

    def free(self):
        self._filler.unlink()
