"""What users type and save reaches their programs unchanged: spellings, encodings and configs."""

import re

RECORD = 'echo "$1 $PARAM_id $TUNEMQ_PARAMS" > "seen-$TUNEMQ_TRIAL"'


def seen(tunemq):
    return [file.read_text().strip() for file in sorted(tunemq.path.glob("seen-*"))]


def commands(report):
    return [sample["command"] for sample in report["samples"]]


def test_a_number_in_a_flag_keeps_its_spelling(tunemq):
    tunemq("run", "-p", "id=007,3.10,12e45", "--", "sh", "-c", RECORD, "sh", "{id}")
    assert seen(tunemq) == [
        '007 007 {"id":7}',
        '3.10 3.10 {"id":3.1}',
        '12e45 12e45 {"id":1.2e+46}',
    ]


def test_results_show_a_label_as_the_command_got_it(tunemq):
    script = 'if [ "$0" = 3.10 ]; then echo y=0; else echo y=1; fi'
    run = tunemq("run", "-p", "v=3.9,3.10", "--minimize", "y", "--", "sh", "-c", script, "{v}")

    assert "v  3.10\n" in run.stdout
    assert " 3.10 " in tunemq("results").stdout
    assert "v: 3.10 is the number 3.1 in JSON" in tunemq("results", "--format", "jsonl").stderr
    checked = tunemq("check", "-p", "v=3.10", "--", "p", "{params_json}")
    assert "v: 3.10 is the number 3.1 in the JSON that the trial gets" in checked.stderr


def test_a_label_is_text_in_a_config_that_has_text_there(tunemq):
    tunemq.write("base.yaml", 'id: "000"\nrun: 0\n')
    flags = ["-p", "id=007", "-p", "run=008", "--set", "config=base.yaml"]
    done = tunemq("try", *flags, "--", "cat", "{config}")

    assert re.fullmatch(r"""id: ['"]007['"]\nrun: 8\n""", done.stdout)
    assert "Hint: run: 008 is the number 8 in the config" in done.stderr


def test_a_template_can_be_set_by_its_dotted_key(tunemq):
    tunemq.write("sim.ini", "n = {n}\n")
    done = tunemq("try", "-p", "n=3", "--set", "config.template=sim.ini", "--", "cat", "{config}")
    assert done.stdout == "n = 3\n"


def test_best_repeats_the_hints_that_put_it_in_doubt(tunemq):
    tunemq("run", "-p", "speed=2133,205k", "--maximize", "iops", "--", "echo", "iops={speed}")
    assert "Hint: " in tunemq("best").stderr
    assert "Hint: " in tunemq("results", "--top", 1).stderr


def test_the_csv_of_results_keeps_spaces_around_text(tunemq):
    tunemq("run", tunemq.write("spec.yaml", {"command": "echo {s}", "params": {"s": [" a b "]}}))
    tunemq.write("again.csv", tunemq("results", "--format", "csv").stdout)
    report = tunemq.json("check", "--points", "again.csv", "spec.yaml")
    assert commands(report) == [["echo", " a b "]]


def test_each_row_keeps_its_own_spelling(tunemq):
    tunemq.write("jobs.csv", 'id\n3.1\n3.10\n"00123"\n')
    tunemq("run", "--points", "jobs.csv", "--", "sh", "-c", RECORD, "sh", "{id}")
    assert seen(tunemq) == ['3.1 3.1 {"id":3.1}', '3.10 3.10 {"id":3.1}', '00123 00123 {"id":123}']


def test_a_later_flag_drops_the_spellings_of_the_values_that_it_replaces(tunemq):
    tunemq.write("saved.yaml", tunemq("check", "-p", "id=007", "--", "p", "{id}").stdout)
    assert commands(tunemq.json("check", "saved.yaml")) == [["p", "007"]]
    assert commands(tunemq.json("check", "saved.yaml", "-p", "id=7")) == [["p", "7"]]


def test_the_csv_of_results_runs_again_as_points(tunemq):
    space = ["-p", "x=0.5,2.5", "-p", "tag==a", "--search", "grid"]
    tunemq("run", *space, "--minimize", "loss", "--", "echo", "loss={x}")
    tunemq.write("again.csv", tunemq("results", "--format", "csv").stdout)
    tunemq.write("spec.yaml", "command: p {args}")
    assert commands(tunemq.json("check", "spec.yaml", "--points", "again.csv")) == [
        ["p", "--x=0.5", "--tag==a"],
        ["p", "--x=2.5", "--tag==a"],
    ]


def test_the_encoding_applies_to_the_files_that_are_not_utf8(tunemq):
    (tunemq.path / "spec.yaml").write_text("command: p Zürich {city}", "utf-8")
    (tunemq.path / "jobs.csv").write_text("city\nŁódź\n", "cp1250")
    flags = ["check", "spec.yaml", "--points", "jobs.csv"]
    assert "jobs.csv:2: this is not UTF-8" in tunemq(*flags).stderr

    report = tunemq.json(*flags, "--encoding", "cp1250")
    assert commands(report) == [["p", "Zürich", "Łódź"]]
    assert report["warnings"] == []


def test_an_encoding_with_no_file_is_refused(tunemq):
    assert "no effect" in tunemq("check", "--encoding", "cp1250", "--", "p", expect=2).stderr


def test_a_name_that_the_config_lacks_gets_a_warning_before_any_trial(tunemq):
    tunemq.write("tuning/base.yaml", "optimizer: {lr: 0.1}")
    spec = {"command": "cat {config}", "config": "base.yaml"}
    tunemq.write("tuning/good.json", spec | {"params": {"optimizer.lr": [1]}})
    tunemq.write("tuning/typo.json", spec | {"params": {"optimiser.lr": [1]}})
    tunemq.write("absent.json", spec)

    assert tunemq.json("check", "tuning/good.json")["warnings"] == []
    for command in "check", "run":
        assert "base.yaml has no optimiser.lr" in tunemq(command, "tuning/typo.json").stderr
    assert "config: cannot read" in tunemq("check", "absent.json", expect=2).stderr
