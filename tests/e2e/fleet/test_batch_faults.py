"""A batch goes on when any part of the fleet is killed in the middle of it."""

import json
from collections import Counter

ITEMS = [f"item {number}" for number in range(400)]


def test_every_item_has_one_outcome_although_each_part_is_killed(tunemq):
    store = tunemq.redis()
    broker = tunemq.broker(redis=store)
    agent = tunemq.agent("a", "--cpus", 4)
    gates = tunemq.folder("gates")
    # Each hundred jobs wait for the kill before them, so every kill finds the batch unfinished.
    script = f"""
        cd {gates}; until [ -e $((TUNEMQ_TRIAL / 100)) ]; do sleep 0.05; done; echo "$PARAM_f"
    """
    tunemq.write("items.txt", "\n".join(ITEMS))
    tunemq("submit", tunemq.write("batch.yaml", {"script": script, "each": {"f": "items.txt"}}))

    def run_hundred(number):
        (gates / str(number)).touch()
        tunemq.wait_for_trials("completed", 100 * number + 10)

    run_hundred(0)
    broker.kill()
    broker.start()
    run_hundred(1)
    store.kill()
    store.start()
    run_hundred(2)
    agent.kill()
    tunemq.agent("a", "--cpus", 4)
    run_hundred(3)
    events = [json.loads(line) for line in tunemq("watch", "--json").stdout.splitlines()]

    outcomes = [event["record"] for event in events if event["type"] == "trial_finished"]
    assert Counter((one["params"]["f"], one["state"]) for one in outcomes) == {
        (item, "completed"): 1 for item in ITEMS
    }
    assert [trial["params"]["f"] for trial in tunemq.results()] == ITEMS
    assert set(ITEMS) <= set(tunemq("logs", "all").stdout.splitlines())
