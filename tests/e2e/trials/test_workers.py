"""What the workers of one trial are told of each other, and which devices they get."""

import json

from trials import PYTHON, jobs

DUMP = f"""{PYTHON} -c 'import json, os; print(json.dumps(dict(os.environ)))' > env-${{RANK:-0}}"""
SLURM_JOB = {"SLURM_JOB_ID": "7", "SLURM_NTASKS": "4", "SLURM_PROCID": "3", "PMI_RANK": "3"}


def seen(tunemq, *names):
    """The values of these variables, for each rank in order."""
    files = sorted(tunemq.path.glob("env-*"))
    return [" ".join(json.loads(file.read_text()).get(n, "-") for n in names) for file in files]


def test_workers_are_numbered_on_each_agent_as_under_torchrun(tunemq):
    tunemq.run_on_agent(jobs(DUMP, 1, workers=4), "--cpus", 2)
    tunemq.agent("b", "--cpus", 2)
    tunemq.wait_for_trials("completed")

    names = "RANK", "WORLD_SIZE", "GROUP_RANK", "NODE_RANK", "LOCAL_RANK", "LOCAL_WORLD_SIZE"
    assert seen(tunemq, *names) == ["0 4 0 0 0 2", "1 4 0 0 1 2", "2 4 1 1 0 2", "3 4 1 1 1 2"]


def test_workers_with_half_a_gpu_get_one_each_and_count_as_nodes(tunemq):
    tunemq.run(jobs(DUMP, 1, workers=2, resources={"gpus": 0.5}), "--gpus", "0,1", "--cpus", 2)

    assert sorted(seen(tunemq, "CUDA_VISIBLE_DEVICES")) == ["0", "1"]
    assert seen(tunemq, "NODE_RANK", "LOCAL_RANK", "LOCAL_WORLD_SIZE") == ["0 0 1", "1 0 1"]


def test_workers_share_the_only_gpu_and_a_failure_then_names_that(tunemq):
    spec = jobs(f"{DUMP}; exit $PARAM_n", 1, workers=2, resources={"gpus": 0.5})
    tunemq.run(spec, "--gpus", "0", "--cpus", 2)
    assert seen(tunemq, "CUDA_VISIBLE_DEVICES") == ["0", "0"]
    assert tunemq.json("status")["hints"] == []

    tunemq.write("fails.yaml", spec | {"params": {"n": [1]}})
    tunemq("run", "fails.yaml", "--gpus", "0", "--cpus", 2, expect=1)
    assert any("NCCL" in hint for hint in tunemq.json("status", "fails")["hints"])


def test_a_trial_is_not_taken_for_a_task_of_the_slurm_job_around_it(tunemq):
    tunemq.run(jobs(DUMP, 1), env=SLURM_JOB)

    assert seen(tunemq, *SLURM_JOB) == ["7 - - -"]


def test_an_agent_passes_on_slurms_ranks_if_it_is_asked_to(tunemq):
    tunemq.run_on_agent(jobs(DUMP, 1), "--pass-env", "SLURM_*", env=SLURM_JOB)
    tunemq.wait_for_trials("completed")

    assert seen(tunemq, *SLURM_JOB) == ["7 4 3 -"]
