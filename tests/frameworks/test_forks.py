"""The fork server with a real library that has a pool of threads."""

# Seconds for one experiment. The first to import a package also compiles it.
TIMEOUT = 900

SUMS = """
    import polars

    def total():
        table = polars.DataFrame({"key": [1, 2] * 50_000, "value": 1})
        return table.group_by("key").sum()["value"].sum()
"""


def test_trials_start_fresh_after_polars_has_computed_at_import(tunemq):
    tunemq.write("sums.py", SUMS + "\n    total()\n")
    tunemq.write("train.py", "import sums; print(f'total={sums.total()}')")
    spec = {"command": "python3 train.py", "params": {"n": [0, 1]}, "maximize": "total"}
    run = tunemq.start("run", tunemq.write("spec.yaml", spec | {"preload": ["sums"]}), "--cpus", 1)
    run.wait(timeout=TIMEOUT)

    assert [trial["score"] for trial in tunemq.results()] == [100_000, 100_000]
    assert run.stderr.count("its imports start threads") == 1
