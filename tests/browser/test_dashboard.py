"""The dashboard and the report, as a person uses them."""

import re

import pytest
from browsing import brush, chart, expect_trials, rows
from dashboard import MARKUP, Dashboard
from playwright.sync_api import expect
from processes import wait_until
from trials import PYTHON, jobs, report, wait_for_file
from tunemq import Tuner

# Trial n waits for the file gates/n. Trial 2 raises.
TRAIN = """
import os, sys, time
n, gates = int(sys.argv[1]), sys.argv[2]
while not os.path.exists(f"{gates}/{n}"):
    time.sleep(0.05)
for epoch in range(1, 4):
    print(f"epoch={epoch} loss={abs(n - 6.25) + 3 - epoch}")
if n == 2:
    raise ValueError("the batch does not fit")
"""

NOTE_EVENTS = """
window.seen = [];
window.EventSource = class extends EventSource {
  constructor(url) {
    super(url);
    this.addEventListener("message", (message) => seen.push(JSON.parse(message.data).seq));
  }
};
"""


def test_follows_an_experiment_through_a_restart_of_the_broker(tunemq, page):
    gates = tunemq.folder("gates")

    def finish(numbers):
        for number in numbers:
            (gates / str(number)).touch()

    broker = tunemq.broker(redis=tunemq.redis())
    tunemq.agent("one", "--cpus", "1")
    ui = Dashboard(tunemq)
    page.add_init_script(NOTE_EVENTS)
    page.goto(ui.address)
    expect(page.get_by_text("No experiments yet")).to_be_visible()

    tunemq.write("train.py", TRAIN)
    spec = {"command": [PYTHON, "train.py", "{n}", str(gates)], "minimize": "loss"}
    spec |= {"params": {"n": list(range(10))}, "search": "grid"}
    tunemq("submit", tunemq.write("sweep.json", spec))
    page.get_by_role("link", name="sweep").click()
    expect(rows(page).filter(has_text="running")).to_have_count(1)

    finish(range(5))
    expect(rows(page).filter(has_text="completed")).to_have_count(4)
    expect(page.locator(".tile", has_text="Lowest loss")).to_contain_text("2.25")
    chart(page, "Best score")
    chart(page, "Learning curves")

    brush(page, axis=1, start=0.02, end=0.42)
    expect_trials(page, [1, 0])
    page.locator("button.chip").click()
    page.get_by_role("searchbox").fill("failed")
    expect_trials(page, [2])
    rows(page).click()
    error = page.locator(".error")
    expect(error).to_contain_text("ValueError")
    expect(error).to_contain_text("the batch does not fit")
    expect(error.locator("pre")).to_contain_text("train.py")
    expect(page.locator(".log")).to_contain_text("epoch=3 loss=4.25")
    page.go_back()
    expect_trials(page, [2])
    page.get_by_role("searchbox").clear()

    broker.kill()
    finish([5, 6])
    expect(page.get_by_role("alert")).to_contain_text("The broker does not answer")
    broker.start()
    expect(page.get_by_role("alert")).to_be_hidden()
    expect(rows(page).filter(has_text="completed")).to_have_count(6)

    ui.kill()
    expect(page.get_by_role("alert")).to_contain_text("tunemq ui does not answer")
    finish([7, 8, 9])
    last = tunemq.wait_for_trials("completed", 9)["seq"]
    ui.start()
    expect(rows(page).filter(has_text="completed")).to_have_count(9)
    expect(rows(page).filter(has_text="best")).to_contain_text("#6")
    wait_until(lambda: page.evaluate("seen.at(-1)") == last, "the last event")
    seen = page.evaluate("seen")
    assert seen == list(range(seen[0], last + 1))


@pytest.mark.parametrize("medium", ["dashboard", "report"])
def test_every_view_shows_users_text_as_text(tunemq, page, medium):
    script = """
        echo "$PARAM_text"; echo "loss=$PARAM_x size=$((9 - PARAM_x))"
        echo kept > "$TUNEMQ_TRIAL_DIR/<b>.txt"
        [ "$PARAM_x" != 3 ] || { echo "ValueError: $PARAM_text" >&2; exit 1; }
    """
    params = {"text": [MARKUP, "plain"], "x": [1, 2, 3]}
    params["constructor"] = {"choice": [5, 6], "when": {"text": "plain"}}
    spec = {"script": script, "params": params, "minimize": ["loss", "size"], "search": "grid"}
    tunemq("run", tunemq.write("texts.json", spec))
    if medium == "report":
        tunemq("report", "-o", "report.html")
        page.goto((tunemq.path / "report.html").as_uri())
    else:
        page.goto(f"{Dashboard(tunemq).address}/#/experiments/texts")

    expect(rows(page)).to_have_count(9)
    expect(rows(page).last).to_contain_text(MARKUP)
    expect(rows(page).last).not_to_contain_text("native code")
    chart(page, "Pareto front")
    page.get_by_role("link", name="Parameters").click()
    chart(page, "text")
    page.get_by_role("link", name="Spec").click()
    expect(page.locator("pre")).to_contain_text("</script><img")
    page.get_by_role("link", name="Errors").click()
    expect(page.locator(".cause", has_text=MARKUP)).to_be_visible()
    page.get_by_role("link", name="#2").click()
    expect(page.locator(".log")).to_contain_text(MARKUP)
    expect(page.locator(".card", has_text="Run it again")).to_contain_text("--name texts --trial 2")
    if medium == "dashboard":
        with page.expect_download() as download:
            page.get_by_role("link", name="<b>.txt").click()
        assert download.value.path().read_text() == "kept\n"
    page.get_by_role("link", name="Fleet").click()
    chart(page, "Timeline")
    page.get_by_role("link", name="Experiments").click()
    expect(page.get_by_role("row", name="texts")).to_contain_text("9 / 9")


def test_works_by_keyboard_and_in_both_themes(tunemq, page):
    spec = jobs("echo gain=$((PARAM_n * 7 % 30))", 30, maximize="gain", search="grid")
    tunemq("run", tunemq.write("gains.json", spec))
    page.emulate_media(color_scheme="dark")
    page.goto(f"{Dashboard(tunemq).address}/#/experiments/gains")
    expect_trials(page, range(29, 4, -1))
    page.get_by_role("button", name="Next").press("Enter")
    expect_trials(page, range(4, -1, -1))

    page.keyboard.press("/")
    page.keyboard.type("gain >= 27")
    expect_trials(page, [21, 17, 4])
    for key in ["Tab", "Tab", "Tab", "Enter"]:
        page.keyboard.press(key)
    expect_trials(page, [17, 4, 21])
    expect(page.get_by_role("button", name="gain")).to_be_focused()
    rows(page).first.get_by_role("link").press("Enter")
    expect(page.get_by_role("heading", name="Trial 17")).to_be_visible()

    expect(page.locator("body")).to_have_css("background-color", "rgb(13, 16, 23)")
    page.get_by_role("button", name="Light theme").press("Space")
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(246, 247, 251)")


def test_shows_the_fleet_why_trials_wait_and_a_hang(tunemq, page):
    tunemq.broker()
    ui = Dashboard(tunemq, env={"TUNEMQ_UI_TOKEN": "a-long-token"})
    page.goto(f"{ui.address}/?token=a-long-token#/fleet")
    expect(page.get_by_text("No agent is connected")).to_be_visible()
    assert "token" not in page.url

    tunemq.agent("one", "--cpus", "2", "--gpus", "g0,g1", "--label", f"note={MARKUP}")
    tunemq("submit", tunemq.write("large.json", jobs("true", 1, resources={"gpus": 4})))
    held = jobs(wait_for_file("never"), 1, resources={"gpus": 0.5})
    tunemq("submit", tunemq.write("held.json", held))
    expect(page.get_by_title("g0: 50% reserved")).to_be_visible()
    expect(page.get_by_text(f"note={MARKUP}")).to_be_visible()
    reason = tunemq.json("status", "large")["waiting"]
    expect(page.locator(".card", has_text="Why trials wait")).to_contain_text(reason)

    timeline = chart(page, "Timeline")
    timeline.hover(position={"x": timeline.bounding_box()["width"] - 6, "y": 12})
    expect(page.locator(".tip")).to_contain_text("held")
    page.mouse.down()
    page.mouse.up()
    page.get_by_role("button", name="Show stacks").click()
    expect(page.locator(".card", has=page.get_by_text("Stacks", exact=True))).to_contain_text("sh")

    tunemq.write("hang.py", "import threading\nthreading.Event().wait()  # for ever\n")
    hang = {"command": [PYTHON, "hang.py"], "watchdog": {"idle": "2s"}}
    tunemq("submit", tunemq.write("hang.json", hang))
    page.goto(f"{ui.address}/#/experiments/hang/trials/0")
    expect(page.locator(".error pre")).to_contain_text(re.compile(r"hang\.py.*2"))
    page.goto(f"{ui.address}/#/experiments/absent")
    expect(page.get_by_role("heading", name="Not found")).to_be_visible()


def test_holds_one_page_of_100000_trials(tunemq, page):
    """A real broker holds them all. Running each would take minutes, so most stay queued."""
    total, scored = 100_000, 200
    values = [(trial * 7919 + 1) % total for trial in range(total)]
    broker = tunemq.broker()
    spec = {"command": "echo y={n}", "minimize": "y", "search": "external", "trials": "unlimited"}
    tunemq("submit", tunemq.write("many.json", spec | {"params": {"n": {"int": [0, total]}}}))
    agent = tunemq.agent("one")
    experiment = Tuner.restore("many", broker=broker.address).submit()
    experiment.add(*({"n": n} for n in values[:scored]))
    tunemq.wait_for_trials("completed", scored)
    agent.stop()
    for start in range(scored, total, 5000):
        experiment.add(*({"n": n} for n in values[start : start + 5000]))

    page.goto(f"{Dashboard(tunemq).address}/#/experiments/many")
    expect(page.locator(".total")).to_have_text("100,000 trials")
    expect_trials(page, range(total - 1, total - 26, -1))
    page.get_by_role("button", name="y", exact=True).click()
    expect_trials(page, sorted(range(scored), key=values.__getitem__)[:25])
    page.get_by_role("button", name="n", exact=True).click()
    expect_trials(page, sorted(range(total), key=values.__getitem__)[:25])
    page.get_by_role("searchbox").fill("n<1000")
    expect(page.locator(".total")).to_have_text("1,000 of 100,000 trials")


def test_shows_hints_the_checkpoint_that_scored_and_agents_versions(tunemq, page):
    tunemq.broker()
    tunemq.agent("one")
    saved = "$TUNEMQ_TRIAL_DIR"
    script = "; ".join(report(step, loss, saved) for step, loss in [(1, 0.5), (2, 0.1), (3, 0.9)])
    spec = jobs(script, 8, minimize="loss", score="best", env={"TOKEN": "hunter2"})
    tunemq("submit", tunemq.write("flat.json", spec), "--wait")
    address = Dashboard(tunemq).address

    page.goto(f"{address}/#/experiments/flat")
    (hint,) = tunemq.json("status")["hints"]
    expect(page.get_by_text(hint.replace("`", ""))).to_have_count(1)
    page.get_by_role("link", name="Spec").click()
    expect(page.locator("pre")).to_contain_text('"TOKEN": "(hidden)"')
    page.goto(f"{address}/#/experiments/flat/trials/0")
    expect(page.locator(".tile", has_text="Score")).to_contain_text("at step 2")
    kept = page.locator(".card", has_text="Checkpoints")
    expect(kept).to_contain_text(re.compile(r"step 2.*scored.*step 3"))
    page.get_by_role("link", name="Fleet").click()
    version = tunemq("--version").stdout.split()[1]
    expect(page.locator(".card", has_text="Version")).to_contain_text(version)


def test_shows_a_number_as_it_was_typed(tunemq, page):
    tunemq("run", "--name", "v", "-p", "v=3.10", "-p", "id=007,8", "--", "echo", "{v}", "{id}")
    address = Dashboard(tunemq).address

    page.goto(f"{address}/#/experiments/v")
    expect(rows(page, "Jobs").first).to_contain_text("007")
    page.goto(f"{address}/#/experiments/v/trials/0")
    expect(page.locator(".card", has_text="Parameters")).to_contain_text("3.10")


def test_follows_a_name_to_a_fresh_experiment_and_says_when_it_is_deleted(tunemq, page):
    tunemq("run", tunemq.write("jobs.json", jobs("true", 3)))
    page.goto(f"{Dashboard(tunemq).address}/#/experiments/jobs")
    expect_trials(page, [0, 1, 2], "Jobs")
    page.get_by_role("link", name="Times").click()
    expect_trials(page, [2, 1, 0])
    chart(page, "Time taken")

    tunemq("run", "--fresh", tunemq.write("jobs.json", jobs("true", 2)))
    expect_trials(page, [1, 0])
    tunemq("delete", "jobs")
    expect(page.get_by_role("heading", name="Not found")).to_be_visible()
