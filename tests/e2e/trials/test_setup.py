"""The `setup` script: when it runs, when its result is used again, and where its output goes."""

import pytest
from processes import wait_until
from trials import jobs, wait_for_file


class Project:
    """A folder that is shipped to one agent, and whose `setup` counts its own runs."""

    def __init__(self, tunemq):
        self.tunemq = tunemq
        self.counter = tunemq.root / "setups"
        self.submitted = 0
        tunemq.broker()
        self.agent = tunemq.agent("a", "--cpus", 2)
        tunemq.write(".tunemqignore", "*.yaml")

    def submit(self, setup, script, *flags, count=1, expect=0, **keys):
        self.submitted += 1
        name = f"e{self.submitted}"
        spec = jobs(script, count, setup=f"echo >> {self.counter}; {setup}", **keys)
        self.tunemq("submit", self.tunemq.write(f"{name}.yaml", spec), *flags, expect=expect)
        return name

    def run(self, setup, script, **keys):
        """The last line that a new experiment's only trial prints."""
        name = self.submit(setup, script, "--wait", **keys)
        return self.tunemq("logs", name, 0).stdout.splitlines()[-1]

    @property
    def setups(self):
        return self.counter.read_text().count("\n")


@pytest.fixture
def project(tunemq):
    return Project(tunemq)


def test_it_runs_once_for_a_snapshot_also_after_the_agent_restarts(tunemq, project):
    project.submit("echo made > built", "cat built", "--wait", count=6)
    project.agent.stop()
    tunemq.agent("a")

    assert project.run("echo made > built", "cat built") == "made"
    assert project.setups == 1
    assert not (tunemq.path / "built").exists()


@pytest.mark.parametrize("ship", [True, False])
def test_each_value_of_env_has_its_own_result(project, ship):
    def run(value):
        return project.run("echo $KIND > built", "cat built", env={"KIND": value}, ship=ship)

    assert [run("a"), run("b"), run("a")] == ["a", "b", "a"]
    assert project.setups == (2 if ship else 3)


def test_in_place_it_runs_again_if_another_ran_while_its_trial_did(tunemq, project):
    setup = "echo $KIND > built"
    script = f"touch started; {wait_for_file('gate')}"
    slow = project.submit(setup, script, env={"KIND": "a"}, ship=False)
    wait_until((tunemq.path / "started").exists, "the first trial")
    assert project.run(setup, "cat built", env={"KIND": "b"}, ship=False) == "b"
    (tunemq.path / "gate").touch()
    tunemq.wait_for_trials("completed", 1, slow)

    assert project.run(setup, "cat built", env={"KIND": "a"}, ship=False) == "a"


def test_only_an_edit_to_a_file_that_it_opened_runs_it_again(tunemq, project):
    def run(requirements, code):
        tunemq.write("requirements.txt", requirements)
        tunemq.write("src/train.sh", f'echo "$(cat "$(cat installed-at)") {code}"')
        setup = 'cp requirements.txt installed; echo "$PWD/installed" > installed-at'
        return project.run(setup, "sh src/train.sh"), project.setups

    assert run("numpy", "one") == ("numpy one", 1)
    assert run("numpy", "two") == ("numpy two", 1)
    assert run("numpy", "one") == ("numpy one", 1)
    assert run("scipy", "one") == ("scipy one", 2)


def test_a_new_file_runs_it_again_since_it_may_list_the_folder(tunemq, project):
    for name, listing in [("a.txt", "a.txt"), ("b.txt", "a.txt b.txt")]:
        tunemq.write(name, "x")
        assert project.run("echo *.txt > listing", "cat listing") == listing


def test_a_new_snapshot_does_not_get_what_trials_left_in_the_old_one(tunemq, project):
    for version in "12":
        tunemq.write("version", version)
        assert project.run("true", "cat version >> left; cat left") == version


def test_an_edit_never_changes_the_code_of_a_running_trial(tunemq, project):
    gate, started = tunemq.root / "gate", tunemq.root / "started"
    tunemq.write("version", "old")
    slow = project.submit("true", f"touch {started}; {wait_for_file(gate)}; cat version")
    wait_until(started.exists, "the first trial")
    tunemq.write("version", "new")

    assert project.run("true", "cat version") == "new"
    gate.touch()
    tunemq.wait_for_trials("completed", 1, slow)
    assert tunemq("logs", slow, 0).stdout == "old\n"


def test_its_output_is_in_the_log_as_it_runs_and_gives_no_score(tunemq, project):
    gate = tunemq.root / "gate"
    setup = f"echo installing >&2; {wait_for_file(gate)}; echo other=1"
    name = project.submit(setup, "echo loss=2", minimize="loss", metrics=["other"])
    wait_until(lambda: tunemq("logs", name, 0, expect=None).stdout == "installing\n", "its line")
    gate.touch()
    tunemq.wait_for_trials("completed", 1, name)

    assert tunemq("logs", name, 0).stdout == "installing\nother=1\nloss=2\n"
    assert tunemq.results(name)[0]["metrics"] == {"loss": 2}


def test_its_failure_is_a_launch_error_of_every_trial_that_waits(tunemq, project):
    name = project.submit("echo no such wheel; exit 4", "true", "--wait", count=2, expect=1)

    assert [trial["error"]["kind"] for trial in tunemq.results(name)] == ["launch", "launch"]
    assert [tunemq("logs", name, n).stdout for n in (0, 1)] == ["no such wheel\n"] * 2
