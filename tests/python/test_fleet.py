"""The package against brokers and agents that it did not start."""

import shutil
import time
from types import SimpleNamespace

import pytest
import tunemq
from processes import free_port, wait_until
from tunemq._transport import session as _session


def test_ships_the_folder_and_the_scripts_own_modules(here, script):
    here.broker()
    here.agent("one")
    here.write("project/data.txt", "20")
    here.write("tools/helper.py", "def bonus(x):\n    return x if x else missing")
    source = """
        import os, pathlib, shutil, helper, tunemq

        def train(params):
            return int(pathlib.Path("data.txt").read_text()) + helper.bonus(params["x"])

        tuner = tunemq.Tuner(train, {"x": [1, 0]}, workdir="project", priority=1)
        experiment = tuner.submit()
        shutil.rmtree("project"), shutil.rmtree("tools")
        print([event["type"] for event in experiment.events()][-1])
        results = tunemq.Tuner.restore("train").results()
        print(results[0].value, results[0].agent, results[1].error.traceback.splitlines()[-1])
    """
    printed = script(source, name="tools/main.py").wait().stdout
    assert printed == "experiment_finished\n21 one   return x if x else missing\n"


def test_a_trial_goes_on_from_its_checkpoint_when_its_agent_is_killed(here):
    def train(params):
        start = tunemq.load_checkpoint(0)
        for step in range(start + 1, 5):
            tunemq.report(step=step, y=start, checkpoint=step)
            time.sleep(200 * (step == 2))

    address = here.broker("--agent-timeout", "6s").address
    first = here.agent("first")
    tuner = tunemq.Tuner(train, {"x": [1]}, minimize="y", broker=address)
    experiment = tuner.submit()
    wait_until(lambda: [c["step"] for c in experiment.detail(0)["checkpoints"]] == [2])
    first.kill()
    here.agent("second")

    best = tuner.fit().best
    assert (best.agent, best.attempts, best.step, best.score) == ("second", 2, 4, 2)


def test_another_python_version_is_a_stated_reason_to_wait(here, monkeypatch):
    address = here.broker().address
    here.agent("one")
    here.wait_for_agents(1)
    future = SimpleNamespace(
        version_info=SimpleNamespace(major=3, minor=99), argv=[], executable=""
    )
    monkeypatch.setattr("tunemq._submission.sys", future)
    experiment = tunemq.Tuner(len, {"x": [1]}, broker=address).submit()

    wait_until(lambda: "Python 3.99" in (experiment.status()["waiting"] or ""))


def test_callbacks_miss_nothing_when_a_standby_takes_over(here):
    redis = here.redis()
    leader = here.broker(redis=redis)
    here.json("list")
    standby = here.broker(redis=redis, wait=False)
    addresses = f"{leader.address},{standby.address}"
    here.agent("one", broker=addresses)
    ended = []

    class Saboteur(tunemq.Callback):
        def on_trial_end(self, trial):
            ended.append(trial.number)
            if len(ended) == 1:
                leader.kill()

    def job(params):
        time.sleep(0.1)
        return params["x"]

    results = tunemq.Tuner(job, {"x": range(8)}, broker=addresses, callbacks=[Saboteur()]).fit()
    assert sorted(ended) == [trial.value for trial in results] == list(range(8))


def test_keys_admit_a_client_or_say_why_not(here):
    keys = here.folder("keys")
    here("keygen", keys)
    address = here.broker("--keys", keys).address
    copy = shutil.copytree(keys, here.root / "copy")
    here("keygen", copy, "--client", "stranger")
    here.agent("one", "--key", keys / "client.key")

    tuner = tunemq.Tuner(lambda params: "done", {"x": [1]}, broker=address, key=keys / "client.key")
    assert tuner.fit()[0].value == "done"
    with pytest.raises(tunemq.DeniedError, match="does not admit this key"):
        tunemq.Results.load(broker=address, key=copy / "stranger.key")
    with pytest.raises(tunemq.InvalidError, match="not a client's key"):
        tunemq.Results.load(broker=address, key=keys / "broker.key")


def test_an_absent_broker_is_named(here, monkeypatch):
    monkeypatch.setattr(_session, "TIMEOUT", 0.1)
    address = f"127.0.0.1:{free_port()}"
    with pytest.raises(tunemq.UnreachableError, match=f"no broker answered at tcp://{address}"):
        tunemq.Tuner(len, {"x": [1]}, broker=address).fit()
