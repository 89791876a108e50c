"""Trials that ask for parameters, prune themselves and set attributes: from the shell and C++."""

import json

from trials import PYTHON, column, states, wait_for_file
from workspace import ROOT


def asking(script, **keys):
    """A spec with one declared parameter."""
    return {"script": script, "minimize": "loss", "params": {"n": [1]}, "seed": 1} | keys


def tried(tunemq, spec, *flags, expect=0):
    tunemq.write("spec.yaml", spec)
    return json.loads(tunemq("try", "spec.yaml", "--json", *flags, expect=expect).stdout)


def test_a_script_gets_plain_values_although_it_has_left_answers_unread(tunemq):
    script = r"""
        seq 3000 | sed 's/.*/{"metrics": {"other": &}}/' >&3
        x=$(tunemq suggest x 'uniform(2,3)')
        [ "$x" = "$(tunemq suggest x '{"uniform": [2, 3]}')" ]
        [ "$(tunemq suggest n 'int(5,9)')" = 1 ]
        tunemq suggest word '["a \"b\"\\\té\u0001"]' > word
        echo "loss=$x"
    """
    trial = tried(tunemq, asking(script))

    assert 2 <= trial["score"] <= 3
    assert trial["params"] == {"n": 1, "x": trial["score"], "word": 'a "b"\\\té\x01'}
    assert (tunemq.path / "word").read_text() == trial["params"]["word"] + "\n"


def test_a_script_gets_numbers_as_it_wrote_them(tunemq):
    script = "(tunemq suggest a 007; tunemq suggest b 3.10; tunemq suggest c 12e45) > got"
    tried(tunemq, asking(script + "; echo loss=1"))

    assert (tunemq.path / "got").read_text().split() == ["007", "3.10", "12e45"]


def test_processes_that_ask_at_once_each_get_their_own_answer(tunemq):
    script = "for i in $(seq 12); do tunemq suggest p$i $i > $i.txt & done; wait; echo loss=1"
    tried(tunemq, asking(script))

    assert [int((tunemq.path / f"{i}.txt").read_text()) for i in range(1, 13)] == [*range(1, 13)]


def test_a_bad_domain_fails_the_trial_although_the_script_goes_on(tunemq):
    trial = tried(tunemq, asking("tunemq suggest x 'loguniform(0,1)' || echo loss=1"), expect=1)

    assert trial["error"]["type"] == "suggest"
    assert "loguniform needs bounds above 0" in trial["error"]["message"]


def test_outside_a_trial_there_is_only_the_variable(tunemq):
    assert tunemq("suggest", "x", "1,2", env={"PARAM_x": "5"}).stdout == "5\n"
    assert "not a trial" in tunemq("suggest", "x", "1,2", expect=2).stderr


def test_an_answer_may_be_larger_than_the_socket(tunemq):
    program = """
        import json, socket
        stream = socket.socket(fileno=3).makefile("rw")
        print(json.dumps({"suggest": "text", "domain": ["x" * 900_000]}), file=stream, flush=True)
        print(f"loss={len(json.loads(stream.readline())['value'])}")
    """
    tunemq.write("main.py", program)

    assert tried(tunemq, asking(f"{PYTHON} main.py"))["score"] == 900_000


def test_the_cpp_header_asks_sets_attributes_and_prunes(tunemq):
    source = r"""
        #include <tunemq/trial.hpp>
        int main() {
          const tunemq::Trial trial;
          const double rate = trial.suggest("rate", "uniform(1,2)", 0.5);
          trial.set_attr("rate", rate);
          trial.set_attr("layers", trial.suggest<int>("layers", "int(3,3)", 1));
          trial.set_attr("kind", trial.suggest<std::string>("kind", "[adam]", "sgd"));
          trial.set_attr("on", trial.suggest<bool>("on", "true", false));
          trial.set_attr("list", std::vector<double>{1, 2.5});
          trial.set_attr("note", "a \"b\"");
          trial.prune("too slow");
          return 3;
        }
    """
    tunemq.write("trial.cpp", source)
    flags = ["-std=c++17", "-Wall", "-Wextra", "-Werror", "-I", ROOT / "client/include"]
    tunemq.spawn("c++", *flags, "trial.cpp", "-o", "trial").wait()
    trial = tried(tunemq, asking("./trial"))

    assert (trial["state"], trial["reason"], trial["exit_status"]) == ("pruned", "too slow", 3)
    assert 1 <= trial["params"]["rate"] <= 2
    assert trial["attrs"] == {
        "rate": trial["params"]["rate"],
        "layers": 3,
        "kind": "adam",
        "on": True,
        "list": [1, 2.5],
        "note": 'a "b"',
    }
    assert '{"attrs": {"rate": 0.5}}' in tunemq.spawn("./trial").wait(expect=3).stdout


def test_a_search_with_no_declared_space_records_what_each_trial_asked_for(tunemq):
    script = """
        loss=0
        for i in $(seq "$(tunemq suggest layers 'int(1,3)')"); do
          loss=$((loss + $(tunemq suggest "width$i" 'int(1,9)')))
        done
        echo "loss=$loss"
    """
    trials = tunemq.run({"script": script, "minimize": "loss", "trials": 6, "seed": 1})

    assert states(trials) == {"completed": 6}
    for trial in trials:
        widths = [trial["params"].pop(f"width{i + 1}") for i in range(trial["params"]["layers"])]
        assert (sum(widths), list(trial["params"])) == (trial["score"], ["layers"])
    assert (
        tunemq.json("try", "--name", "spec", "--trial", 5)["params"]
        == tunemq.results()[5]["params"]
    )


def test_a_retry_and_every_worker_get_the_same_value(tunemq):
    script = """
        tunemq suggest x 'uniform(0,1)' >> values
        until [ "$(wc -l < values)" = $((2 * TUNEMQ_ATTEMPT)) ]; do sleep 0.05; done
        [ "$TUNEMQ_ATTEMPT" = 2 ]
        echo loss=1
    """
    [trial] = tunemq.run(asking(script, workers=2, retries=1, trials=1), "--cpus", 2)

    assert [*map(float, (tunemq.path / "values").read_text().split())] == [trial["params"]["x"]] * 4


def test_a_trial_is_answered_while_the_broker_is_away(tunemq):
    script = f"""
        touch ready; {wait_for_file("gate")}
        x=$(tunemq suggest x 'uniform(0,1)')
        echo '{{"attrs": {{"note": "alone"}}}}' >&3
        echo "loss=$x"; touch finished
    """
    broker = tunemq.broker()
    tunemq.write("spec.yaml", asking(script, trials=1, ship=False))
    tunemq.run_through_outage(broker)

    [trial] = tunemq.results()
    assert (trial["params"]["x"], trial["attrs"]) == (trial["score"], {"note": "alone"})


def test_a_trial_that_prunes_itself_keeps_its_reason_and_attributes(tunemq):
    script = """
        echo "loss=$PARAM_n"
        [ "$PARAM_n" = 2 ] && exit
        echo '{"prune": "too wide"}' >&3
        echo '{"attrs": {"folds": [1, 2]}}' >&3
        exit 1
    """
    trials = tunemq.run(asking(script, params={"n": [1, 2]}, search="grid"))

    assert column(trials, "state") == ["pruned", "completed"]
    assert (trials[0]["reason"], trials[0]["attrs"]) == ("too wide", {"folds": [1, 2]})
