"""The page of a batch."""

import re
from urllib.parse import parse_qs, urlsplit

from browsing import expect_chart, expect_column, expect_trials
from dashboard import MARKUP, Dashboard
from playwright.sync_api import expect
from trials import jobs, wait_for_file


def test_one_failure_in_50000_comes_first_and_the_page_stays_light(tunemq, page):
    tunemq.broker()
    tunemq.agent("one", "--cpus", "1")
    tunemq.write("lines.txt", "".join(f"{n} {MARKUP}\n" for n in range(50_000)))
    script = f'[ "$TUNEMQ_TRIAL" -lt 40 ] || {wait_for_file("never")}; [ "$TUNEMQ_TRIAL" != 33 ]'
    tunemq("submit", tunemq.write("b.json", {"script": script, "each": {"f": "lines.txt"}}))
    urls = []
    page.on("request", lambda request: urls.append(urlsplit(request.url)))
    page.goto(f"{Dashboard(tunemq).address}/#/experiments/b")

    expect(page.locator(".tile", has_text="Jobs")).to_contain_text("40 / 50,000")
    assert page.locator(".progress [data-state=failed]").bounding_box()["width"] >= 8
    expect(page.locator(".tile", has_text="Rate")).to_contain_text(re.compile(r"\d / (s|min)"))
    expect(page.locator(".tile", has_text="Time left")).to_contain_text(re.compile(r"left\d"))
    expect(page.locator(".card h2").first).to_have_text("Failed jobs")
    expect_column(page, "f", [f"33 {MARKUP}"], "Failed jobs")
    expect_column(page, "Exit status", ["1"], "Failed jobs")
    expect(page.locator(".card", has_text="Running now")).to_contain_text("#40")
    expect_chart(page, "Run times", r"jobs? took")

    expect_trials(page, range(25), "Jobs")
    page.get_by_role("combobox", name="state").select_option("completed")
    expect(page.get_by_text("39 completed jobs")).to_be_visible()
    page.get_by_role("button", name="Next").click()
    expect_trials(page, [*range(25, 33), *range(34, 40)], "Jobs")
    page.get_by_role("spinbutton", name="From job").fill("38")
    page.reload()
    expect_trials(page, [38, 39], "Jobs")

    limits = [int(parse_qs(url.query)["limit"][0]) for url in urls if url.path.endswith("/trials")]
    assert max(limits) == 26
    assert not any(url.path.endswith("/events") for url in urls)

    tunemq("report", "-o", "report.html")
    page.goto((tunemq.path / "report.html").as_uri())
    expect_trials(page, [33], "Failed jobs")
    expect(page.locator(".tile", has_text="Jobs")).to_contain_text("40 / 50,000")


def test_says_what_an_experiment_waits_for(tunemq, page):
    gate = tunemq.root / "gate"
    tunemq.broker()
    tunemq.agent("one")
    tunemq("submit", tunemq.write("prepare.json", jobs(wait_for_file(gate), 1)))
    tunemq("submit", tunemq.write("train.json", jobs("true", 2, after=["prepare"])))
    page.goto(f"{Dashboard(tunemq).address}/#/experiments/train")

    waiting = page.locator(".notice", has_text="Waiting")
    expect(waiting).to_contain_text("prepare")
    expect(page.locator(".heading").get_by_role("link")).to_have_text("prepare")
    gate.touch()
    expect_column(page, "State", ["completed", "completed"], "Jobs")
    expect(waiting).to_be_hidden()
