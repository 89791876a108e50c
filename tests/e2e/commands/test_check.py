"""`tunemq check`, the flags that it shares with `run`, other tools' files, and a spec's limits."""

import json
import re
import resource

import jsonschema
import pytest
import yaml
from workspace import ROOT

SCHEMA = ROOT / "schemas/tunemq.schema.json"
EXAMPLES = sorted(path for path in ROOT.glob("examples/*/*.yaml") if "command" in path.read_text())
ECHO = "import json, sys\nprint('val/loss=1', json.dumps(sys.argv[1:]))\n"


class Loader(yaml.SafeLoader):
    """Reads `1e-5` as a float, as YAML 1.2 and editors do."""


Loader.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"\d+e-?\d+$"), "0123456789")


def commands(report):
    return [sample["command"] for sample in report["samples"]]


def test_prints_a_spec_that_reads_back_the_same(tunemq):
    tunemq.write(
        "tuning/digits.yaml",
        """
        command: ./train {args}
        minimize: loss
        search: grid
        params:
          opt: [sgd, adam]
          momentum: {choice: [0.0, 0.5, 0.9], when: {opt: sgd}}
        early_stopping: {method: asha, max_step: 27}
        """,
    )
    report = tunemq.json("check", "tuning/digits.yaml", "--samples", "9")
    assert report["spec"]["name"] == "digits"
    assert report["spec"]["workdir"] == str(tunemq.path / "tuning")
    assert report["plan"]["trials"] == 4
    assert "1, 3, 9" in report["plan"]["early_stopping"][0]
    assert commands(report)[2:] == [
        ["./train", "--opt=sgd", "--momentum=0.9"],
        ["./train", "--opt=adam"],
    ]

    printed = tunemq("check", "tuning/digits.yaml").stdout
    assert "#   ./train --opt=sgd --momentum=0.0\n" in printed
    tunemq.write("copy.yaml", printed)
    assert tunemq("check", "copy.yaml").stdout == printed


def test_takes_a_spec_from_flags_alone(tunemq):
    flags = ["-p", "lr=loguniform(1e-5,0.1)", "-p", "opt=adam,sgd", "--minimize", "loss"]
    flags += ["--trials", "50", "--timeout", "5m", "--set", "stop.time=2h"]
    spec = json.loads(tunemq("check", "--json", *flags, "--", "./train", "{args}").stdout)["spec"]
    assert spec["name"] == "train"
    assert spec["params"] == {"lr": {"loguniform": [1e-5, 0.1]}, "opt": ["adam", "sgd"]}
    assert (spec["trials"], spec["watchdog"]["timeout"], spec["stop"]) == (50, "5m", {"time": "2h"})


def test_flags_override_and_complete_a_file(tunemq):
    tunemq.write("s.yaml", "script: 'true'\nminimize: a\nearly_stopping: pbt\ntrials: 0")
    flags = ["--maximize", "b", "--trials", "8", "--set", "early_stopping.max_step=9"]
    spec = json.loads(tunemq("check", "s.yaml", "--json", *flags, "--", "other").stdout)["spec"]
    assert (spec["command"], spec["maximize"]) == (["other"], "b")
    assert spec["early_stopping"]["method"] == "pbt"
    assert not {"script", "minimize"} & spec.keys()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.yaml"], "cannot read absent.yaml: No such file"),
        (["s.yaml", "--trials", "0"], "--trials: trials: expected at least 1"),
        (["s.yaml", "--set", "retry=1"], "--set: retry: unknown key; did you mean 'retries'?"),
        (["s.yaml", "-p", "y=logunifrom(1,2)"], "did you mean 'loguniform'?"),
        (["s.yaml", "-p", "y"], "expected NAME=VALUE"),
        (["s.yaml", "--search", "grid"], "params.x is continuous"),
        ([], "give a spec file"),
    ],
)
def test_refuses_with_the_cause(tunemq, arguments, message):
    tunemq.write("s.yaml", "command: p {args}\nparams: {x: {uniform: [0, 1]}}")
    done = tunemq("check", *arguments, expect=2)
    assert message in done.stderr
    assert done.stdout == ""


def test_the_schema_file_is_current(tunemq):
    assert tunemq("check", "--schema").stdout == SCHEMA.read_text(), (
        "run: build/bin/tunemq check --schema > schemas/tunemq.schema.json"
    )


@pytest.mark.parametrize("path", [*EXAMPLES, ROOT / "tests/fuzz/seeds/spec/every-key.yaml"])
def test_the_schema_accepts_examples_as_written_and_resolved(tunemq, path):
    schema = json.loads(SCHEMA.read_text())
    jsonschema.validate(tunemq.json("check", path)["spec"], schema)
    if path in EXAMPLES:
        jsonschema.validate(yaml.load(path.read_text(), Loader), schema)


@pytest.mark.parametrize(
    "typo",
    [
        {"trails": 5},
        {"trials": "many"},
        {"search": "tep"},
        {"early_stopping": {"method": "asha", "max_steps": 9}},
        {"resources": {"gpu": 1}},
        {"params": {"x": {"unifrom": [0, 1]}}},
        {"params": {"x": {"uniform": [0, 1], "int": [0, 1]}}},
        {"params": {"g": {"params": {"x": {"int": [0, 1, 2]}}}}},
    ],
)
def test_the_schema_refuses_typos(typo):
    assert not jsonschema.Draft202012Validator(json.loads(SCHEMA.read_text())).is_valid(typo)


def test_the_manual_names_every_key():
    def keys(schema):
        for key, inner in schema.get("properties", {}).items():
            yield key
            yield from keys(inner)

    schema = json.loads(SCHEMA.read_text())
    manual = (ROOT / "docs/spec.md").read_text()
    every = {*keys(schema), *keys(schema["$defs"]["parameter"])}
    assert [key for key in every if not re.search(rf"[`{{. ]{key}[`:]", manual)] == []


def test_runs_a_wandb_sweep(tunemq):
    tunemq.write("train.py", ECHO)
    tunemq.write(
        "sweep.yaml",
        """
        program: train.py
        project: cats
        method: grid
        metric: {name: val/loss}
        parameters:
          depth: {min: 1, max: 2}
          opt: {parameters: {nesterov: {value: true}}}
        """,
    )
    assert "sweep.yaml:2: project: has no counterpart" in tunemq("run", "sweep.yaml").stderr
    assert [trial["score"] for trial in tunemq.results()] == [1, 1]
    assert """["--depth=2", "--opt={'nesterov': True}"]""" in tunemq("logs", "sweep", "1").stdout


def test_gives_a_sweep_with_no_program_the_command_after_the_dashes(tunemq):
    tunemq.write("sweep.yaml", "method: random\nparameters: {x: {value: true}}")
    assert "names no program" in tunemq("check", "sweep.yaml").stderr
    done = tunemq("check", "sweep.yaml", "--json", "--trials", "1", "--", "p", "{args}")
    assert (commands(json.loads(done.stdout)), done.stderr) == ([["p", "--x=True"]], "")


def test_runs_an_nni_space(tunemq):
    branches = [{"_name": "none"}, {"_name": "conv", "k": {"_type": "randint", "_value": [1, 3]}}]
    tunemq.write("search_space.json", {"layer": {"_type": "choice", "_value": branches}})
    tunemq("run", "--space", "search_space.json", "--", "true")
    assert [trial["params"] for trial in tunemq.results()] == [
        {"layer": "none"},
        {"layer": "conv", "layer.conv.k": 1},
        {"layer": "conv", "layer.conv.k": 2},
    ]


def test_runs_each_point_once_in_order(tunemq):
    (tunemq.path / "runs.csv").write_text(
        "Runs\r\n\r\nx;tag\r\n0,5;a\r\n2;b\r\n0,5;a\r\n", "utf-16"
    )
    tunemq("run", "--points", "runs.csv", "--minimize", "y", "--", "echo", "y={x}")
    assert [(trial["score"], trial["params"]["tag"]) for trial in tunemq.results()] == [
        (0.5, "a"),
        (2, "b"),
        (0.5, "a"),
    ]


def capped():
    resource.setrlimit(resource.RLIMIT_DATA, (400 << 20, 400 << 20))
    resource.setrlimit(resource.RLIMIT_CPU, (30, 30))


def numbered(template, count):
    return "".join(template.format(number) for number in range(count))


def aliases(leaf):
    levels = [f"x-{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]" for n in range(30)]
    return "\n".join([f"x-0: &a0 {leaf}", *levels])


PAST_A_LIMIT = {
    "size": (lambda: "#" * (5 << 20), "larger than 4MiB"),
    "nesting": (lambda: "params: " + "[" * 1_000_000, "more than 32 levels"),
    "aliased values": (lambda: aliases("1"), "with its aliases expanded"),
    "aliased text": (lambda: aliases("a" * 1_000_000), "with its aliases expanded"),
    "values": (lambda: "x-a: [" + "1," * 600_000 + "]", "500000 values"),
    "keys": (lambda: "env:\n" + numbered("  k{}: 1\n", 200_000), "10000 keys"),
    "parameters": (lambda: "params:\n" + numbered("  p{}: 1\n", 1001), "1000 parameters"),
    "choice": (lambda: "params: {x: [" + numbered("{},", 10_001) + "]}", "10000 items"),
    "conditions": (
        lambda: "params:\n  n: {int: [0, 9999]}\n  g:\n"
        + ("    when: {n: [" + numbered("{},", 9999) + "]}\n    params:\n")
        + numbered("      p{}: 1\n", 999),
        "conditions are too large",
    ),
    "grid": (lambda: "search: grid\nparams:\n" + numbered("  p{}: [0, 1]\n", 900), "this grid has"),
    "name": (lambda: "name: " + "a" * 201, "200 bytes"),
}


@pytest.mark.parametrize("limit", PAST_A_LIMIT)
def test_refuses_a_spec_past_a_limit_under_caps(tunemq, limit):
    make, message = PAST_A_LIMIT[limit]
    (tunemq.path / "s.yaml").write_text("command: p\n" + make())
    refusal = tunemq("check", "s.yaml", expect=2, preexec_fn=capped).stderr
    assert message in refusal
    assert len(refusal) < 1000


def test_stops_reading_an_endless_file_under_caps(tunemq):
    assert "larger than 4MiB" in tunemq("check", "/dev/zero", expect=2, preexec_fn=capped).stderr


def test_takes_as_many_points_as_a_list_may_have_and_more_under_caps(tunemq):
    arguments = ["check", "--json", "--points", "runs.csv", "--", "p", "{args}"]
    for count, key in [(10_000, "initial"), (10_001, "columns")]:
        tunemq.write("runs.csv", "a,b\n" + numbered("{0},v{0}\n", count))
        checked = json.loads(tunemq(*arguments, preexec_fn=capped).stdout)
        assert checked["plan"]["trials"] == count
        assert key in checked["spec"]
