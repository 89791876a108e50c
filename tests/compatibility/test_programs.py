"""The agent, the clients and the C++ example of a release work with what is built today."""

import pytest
from processes import wait_until
from trials import states
from workspace import ROOT

SEARCH = {
    "script": 'for e in 1 2 3; do echo "epoch=$e loss=$PARAM_x"; done; touch "$TUNEMQ_TRIAL_DIR/m"',
    "minimize": "loss",
    "params": {"x": {"uniform": [0, 1]}},
    "trials": 6,
    "early_stopping": {"method": "asha", "max_step": 3},
}


def test_its_agent_runs_what_today_submits_and_leaves_what_it_cannot(tunemq, release, today):
    tunemq.broker()
    release.agent("old")
    today("submit", tunemq.write("search.yaml", SEARCH), "--wait")
    today("submit", "--wait", "--name", "rates", "-p", "lr=1e-3,1e-4", "--", "echo", "{lr}")

    best = today.json("best", "search")
    assert (best["agent"], best["score"]) == ("old", best["params"]["x"])
    assert release.version() in today("agents").stdout

    today("submit", tunemq.write("next.yaml", SEARCH | {"after": "search"}))
    wait_until(lambda: "newer" in (today.json("status", "next")["waiting"] or ""), "the reason")
    today.agent("new")
    today("watch", "next")
    assert {one["agent"] for one in today.json("results", "next")} == {"new"}


def test_its_command_line_works_with_the_broker_of_today(tunemq, release, today):
    tunemq.broker()
    today.agent("new")
    release("submit", tunemq.write("search.yaml", SEARCH), "--wait")
    release("update", "search", "--trials", 8)
    release("watch", "search")

    assert len(release.json("results")) == 8
    assert set(states(release.json("results"))) <= {"completed", "pruned"}
    for command in ("status", "best", "errors", "results", "list", "agents"):
        release(command)
    release("pull", "search", "best", "out")
    assert (tunemq.path / "out/m").exists()


@pytest.mark.parametrize("agent", ["release", "today"])
def test_its_python_client_works_with_the_broker_of_today(tunemq, release, agent, request):
    tunemq.broker()
    request.getfixturevalue(agent).agent("a")
    done = release.python("""
        import tunemq

        def train(params):
            tunemq.report(step=1, y=params["x"], checkpoint=params["x"])
            return params["x"], "model"

        best = tunemq.Tuner(train, {"x": [3, 1, 2]}, minimize="y").fit().best
        print(best.score, best.value, best.load_checkpoint())
        print(len(tunemq.Tuner.restore("train", priority=2).fit().trials))

        with tunemq.Study(params={"x": [5, 4]}, minimize="y", name="asked") as study:
            for trial in study:
                study.tell(trial, trial.params["x"])
        print(study.best.params)
    """)

    assert done.stdout == "1.0 (1, 'model') 1\n3\n{'x': 4}\n"


def test_its_cpp_example_compiles_unchanged_and_runs(tunemq, release, today):
    prefix, build = tunemq.folder("prefix"), tunemq.folder("build")
    example = release.source / "examples/own_searcher"
    for arguments in (
        ["--install", ROOT / "build", "--prefix", prefix, "--component", "development"],
        ["-S", example, "-B", build, f"-DCMAKE_PREFIX_PATH={prefix}"],
        ["--build", build],
    ):
        tunemq.spawn("cmake", *arguments).wait()
    broker = tunemq.broker()
    today.agent("a")

    tunemq.spawn(build / "own_searcher", broker.address, example).wait()
    assert today.json("best")["state"] == "completed"


def test_its_headers_keep_their_paths_and_its_version_is_accepted(tunemq, release):
    prefix = tunemq.folder("prefix")
    install = ["--install", ROOT / "build", "--prefix", prefix, "--component", "development"]
    tunemq.spawn("cmake", *install).wait()
    schemas = [
        "enums",
        "json",
        "records",
        "requests",
        "resources",
        "result",
        "space",
        "spec",
        "text",
        "units",
        "value",
    ]
    headers = [file.name for file in (release.source / "client/include/tunemq").iterdir()]
    headers += [f"schemas/{name}.hpp" for name in schemas]
    includes = "".join(f"#include <tunemq/{header}>\n" for header in headers)
    tunemq.write("main.cpp", includes + 'int main() { return tunemq::to_json(1) != "1"; }\n')
    tunemq.write(
        "CMakeLists.txt",
        f"""
        cmake_minimum_required(VERSION 3.20)
        project(user LANGUAGES CXX)
        find_package(tunemq {release.version()} REQUIRED)
        add_executable(user main.cpp)
        target_link_libraries(user PRIVATE tunemq::client)
        """,
    )

    tunemq.spawn("cmake", "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}").wait()
    tunemq.spawn("cmake", "--build", "build").wait()
    tunemq.spawn(tunemq.path / "build/user").wait()
