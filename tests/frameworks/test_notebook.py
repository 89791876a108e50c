"""The Python package in a real Jupyter kernel."""

from jupyter_client.manager import KernelManager
from processes import PATIENCE, wait_until
from workspace import BINARY, ROOT


def test_an_interrupt_in_a_real_notebook_prints_a_line(tunemq):
    cell = """
import pathlib, time, tunemq
def train(params):
    pathlib.Path("started").touch()
    time.sleep(600)
tunemq.Tuner(train, {"x": [1]}, progress=False).fit()
"""
    tunemq.env["IPYTHONDIR"] = tunemq.env["JUPYTER_RUNTIME_DIR"] = str(tunemq.folder("jupyter"))
    tunemq.env |= {"PYTHONPATH": str(ROOT / "client/python"), "TUNEMQ_BINARY": str(BINARY)}
    manager = KernelManager(transport="ipc", connection_file=str(tunemq.root / "kernel.json"))
    manager.start_kernel(env=tunemq.env, cwd=tunemq.path)
    client = manager.client()
    try:
        client.start_channels()
        client.wait_for_ready(PATIENCE)
        client.execute(cell)
        wait_until((tunemq.path / "started").exists, "the trial")
        manager.interrupt_kernel()
        lines = []
        while (message := client.get_iopub_msg(timeout=PATIENCE))["msg_type"] != "error":
            lines += message["content"].get("text", "").splitlines()
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)

    assert lines == ["Interrupted at 0/1 trials. To resume, call fit() again."]
    assert message["content"]["traceback"] == ["KeyboardInterrupt"]
