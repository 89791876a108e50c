"""What a new user does first, after each way of installing. scripts/check-release runs these."""

import json
import time

import installs
import pytest
from workspace import ROOT

pytestmark = pytest.mark.timeout(installs.BUILD_PATIENCE)
SEARCH = "tunemq run --name bowl -p x=3,1,2 --minimize y -- echo 'y={x}'"


@pytest.fixture(scope="module", params=["bare", "oldest", "git_system", "git_bare", "aarch64"])
def machine(request, tmp_path_factory):
    with getattr(installs, request.param)(tmp_path_factory.mktemp(request.param)) as shell:
        yield shell


@pytest.fixture
def shell(machine):
    """Runs a script in a new folder of that machine."""
    folder = machine("mktemp -d -p .").strip()
    return lambda script: machine(f"cd {folder}\n{script}")


def test_a_command_search(shell):
    best = json.loads(shell(f"{SEARCH} >&2; python3 -m tunemq best --json"))
    assert (best["params"], best["score"]) == ({"x": 1}, 1)


def test_a_tuner(shell):
    program = (ROOT / "examples/python/quadratic.py").read_text()
    shell(f"cat >quadratic.py <<'END'\n{program}END")
    printed = shell("python3 quadratic.py")
    status = json.loads(shell("tunemq status --json"))

    assert status["counts"]["completed"] == 40
    assert float(printed.split()[-1]) == status["best"]["score"] < 1


def test_the_dashboard(shell):
    replies = shell(f"""
{SEARCH} >&2
tunemq ui --listen 127.0.0.1:0 >ui.log 2>&1 &
trap "kill $!; wait" EXIT
until url=$(grep -o 'http://[0-9.:]*' ui.log); do kill -0 $!; sleep 0.1; done
python3 - "$url" <<'END'
import json, sys, urllib.request
fetch = urllib.request.build_opener(urllib.request.ProxyHandler({{}})).open
paths = ["/", "/assets/d3.min.js", "/api/experiments/bowl"]
print(json.dumps([fetch(sys.argv[1] + path).read().decode() for path in paths]))
END
""")
    page, d3, status = json.loads(replies)

    assert "assets/d3.min.js" in page
    assert "interpolateHcl" in d3
    assert json.loads(status)["best"]["params"] == {"x": 1}


def test_a_resume_after_a_kill(shell):
    started = shell("""
cat >trial.sh <<'END'
echo "$1" >>started
if [ "$1" = 3 ] && mkdir hung; then sleep 600; fi
echo "y=$1"
END
search=(tunemq run -p x=1,2,3,4 --search grid --concurrency 1 --minimize y -- sh trial.sh '{x}')
"${search[@]}" >&2 &
until [ -d hung ]; do kill -0 $!; sleep 0.1; done
kill -KILL $!
"${search[@]}" >&2
cat started
""")
    records = map(json.loads, shell("tunemq results --format jsonl").splitlines())

    assert sorted(started.split()) == ["1", "2", "3", "3", "4"]
    assert sorted(record["score"] for record in records) == [1, 2, 3, 4]


def test_time_from_a_new_container_to_a_best_trial(tmp_path, capsys):
    """The time depends on the package index and on the machine, so it is only printed."""
    start = time.monotonic()
    with installs.bare(tmp_path) as shell:
        best = json.loads(shell(f"{SEARCH} >&2; tunemq best --json"))
        with capsys.disabled():
            print(f"\nFrom a bare container to a best trial: {time.monotonic() - start:.0f} s")
    assert best["score"] == 1
