"""`hydra/sweeper=tunemq`, on a program that knows nothing of tunemq."""

import json

import pytest
import yaml
from hydra_plugins.tunemq_sweeper import KEYS
from workspace import ROOT

APP = """
    import pathlib
    import hydra
    from hydra.core.hydra_config import HydraConfig
    from omegaconf import OmegaConf

    OmegaConf.register_new_resolver("twice", lambda value: 2 * value)

    @hydra.main(version_base=None, config_path="conf", config_name="config")
    def main(cfg):
        folder = pathlib.Path(HydraConfig.get().runtime.output_dir)
        (folder / "seen.yaml").write_text(OmegaConf.to_yaml(cfg, resolve=True))
        if cfg.layers == 13:
            raise RuntimeError("unlucky")
        return (cfg.lr - 0.1) ** 2 + cfg.layers

    if __name__ == "__main__":
        main()
"""


@pytest.fixture
def multirun(here, script):
    config = {"defaults": [{"db": "mysql"}, "_self_"], "lr": 1.0, "layers": 1, "note": None}
    here.write("conf/config.yaml", config | {"width": "${twice:${layers}}"})
    for name in ("mysql", "postgres"):
        here.write(f"conf/db/{name}.yaml", {"driver": name, "timeout": 1})
    return lambda *words, expect=0: script(APP, "--multirun", *words, name="app.py").wait(expect)


def seen_by_jobs(folder):
    return [yaml.safe_load(file.read_text()) for file in sorted(folder.rglob("seen.yaml"))]


def test_a_grid_runs_the_jobs_of_hydras_own_sweeper(here, multirun):
    words = ["db=glob(*)", "db.timeout=range(5,0,-3)", "note='a,b',007", "+extra=[1,{k:null}]"]
    multirun(*words, "hydra.sweep.dir=theirs")
    multirun(*words, "hydra.sweep.dir=ours", "hydra/sweeper=tunemq")

    ours, theirs = (seen_by_jobs(here.path / name) for name in ("ours", "theirs"))
    assert len(ours) == 8
    assert sorted(ours, key=str) == sorted(theirs, key=str)


def test_a_search_scores_by_the_return_value(here, multirun):
    words = ["lr=tag(log,interval(0.001,1))", "layers=int(interval(1,3))"]
    multirun("hydra/sweeper=tunemq", "hydra.sweeper.trials=5", *words)

    [folder] = here.path.glob("multirun/*/*")
    records = here.results("app")
    for record, seen in zip(records, seen_by_jobs(folder), strict=True):
        assert record["params"] == {"lr": seen["lr"], "layers": seen["layers"]}
        assert record["score"] == (seen["lr"] - 0.1) ** 2 + seen["layers"]
    best = yaml.safe_load((folder / "optimization_results.yaml").read_text())
    assert best["best_value"] == min(record["score"] for record in records)
    assert len(records) == 5


def test_a_named_sweep_runs_only_what_is_new(here, multirun):
    named = ["hydra/sweeper=tunemq", "hydra.sweeper.name=kept", "hydra.sweeper.maximize=size"]
    multirun(*named, "layers=1")
    multirun(*named, "layers=1,2")
    assert [record["params"] for record in here.results("kept")] == [{"layers": 1}, {"layers": 2}]
    assert here.json("best", "kept")["params"] == {"layers": 2}


def test_a_failed_job_fails_the_sweep_after_the_others_have_run(here, multirun):
    done = multirun("hydra/sweeper=tunemq", "layers=13,1", expect=1)
    assert "RuntimeError: unlucky" in done.stderr
    assert sorted(record["state"] for record in here.results()) == ["completed", "failed"]


def test_on_a_fleet_a_jobs_output_folder_is_kept_with_its_trial(here, multirun):
    here.broker()
    here.agent("far")
    multirun("hydra/sweeper=tunemq", "db=postgres", "layers=4")
    here("pull", "app", "0", "pulled")
    [seen] = seen_by_jobs(here.path / "pulled")
    assert (seen["db"]["driver"], seen["width"]) == ("postgres", 8)


STRUCTURED_APP = """
    import dataclasses, enum, pathlib, threading
    import hydra
    from hydra.core.config_store import ConfigStore
    from hydra.experimental.callback import Callback

    lock = threading.Lock()
    def unused():
        return lock

    class Activation(enum.Enum):
        relu = 1
        tanh = 2

    class Network:
        def __init__(self, sizes, activation):
            self.text = f"{sizes} {activation is Activation.tanh}"

    class NoteScore(Callback):
        def on_job_end(self, config, job_return, **others):
            folder = pathlib.Path(config.hydra.runtime.output_dir)
            (folder / "score").write_text(str(job_return.return_value))

    @dataclasses.dataclass
    class Config:
        _target_: str = "__main__.Network"
        sizes: list[list[int]] = dataclasses.field(default_factory=list)
        activation: Activation = Activation.relu

    ConfigStore.instance().store(name="config", node=Config)

    @hydra.main(version_base=None, config_name="config")
    def main(cfg):
        pathlib.Path("built").write_text(hydra.utils.instantiate(cfg).text)
        return len(cfg.sizes)

    main()
"""


def test_a_job_has_the_scripts_classes_its_callbacks_and_its_own_folder(here, script):
    words = ["hydra/sweeper=tunemq", "hydra.sweep.dir=out", "hydra.job.chdir=true"]
    words += ["+hydra.callbacks.note._target_=__main__.NoteScore"]
    script(STRUCTURED_APP, "--multirun", *words, "sizes=[[1,2],[3]],[[]]", "activation=tanh").wait()

    assert {
        (job / "built").read_text(): (job / "score").read_text()
        for job in here.path.glob("out/[01]")
    } == {"[[1, 2], [3]] True": "2", "[[]] True": "1"}


def test_a_refusal_is_one_line(multirun):
    [line, *_] = multirun("hydra/sweeper=tunemq", "layers=2,3,2", expect=1).stderr.splitlines()
    assert line.startswith("layers=2,3,2 lists a value twice")


def test_every_key_of_a_spec_that_applies_can_be_set():
    schema = json.loads((ROOT / "schemas/tunemq.schema.json").read_text())
    assert schema["properties"].keys() - KEYS == {
        *("command", "script", "function", "arguments", "config", "keep_stdout", "workers"),
        *("each", "glob", "columns", "spellings", "isolate_cwd"),
    }
