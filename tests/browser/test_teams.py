"""The views of a fleet that several people share, and of what is wrong with it."""

from browsing import expect_column
from dashboard import MARKUP, Dashboard
from playwright.sync_api import expect
from processes import wait_until
from trials import jobs


def test_filters_by_owner_and_state_lists_changes_and_shows_a_refusal(tunemq, page):
    keys = tunemq.root / "keys"
    tunemq("keygen", keys)
    roles = {"alice": "user", "bob": "user", "screen": "reader", "boss": "admin"}
    for name, role in roles.items():
        tunemq("keygen", keys, "--client", name, "--role", role)
    key = {name: {"TUNEMQ_KEY": str(keys / f"{name}.key")} for name in roles}
    tunemq.broker("--keys", keys)
    for name, owner in [("one", "alice"), ("two", "alice"), ("three", "bob")]:
        tunemq("submit", tunemq.write(f"{name}.json", jobs("true", 1)), env=key[owner])
    tunemq("cancel", "one", env=key["alice"])

    reader = Dashboard(tunemq, env=key["screen"])
    page.goto(reader.address)
    expect_column(page, "Owner", ["bob", "alice", "alice"], "Experiments")
    page.get_by_role("combobox", name="owner").select_option("alice")
    expect(page.locator("a.name")).to_have_text(["two", "one"])
    page.get_by_role("combobox", name="state").select_option("running")
    page.reload()
    expect(page.locator("a.name")).to_have_text(["two"])

    page.get_by_role("link", name="Audit").click()
    expect(page.locator(".blank", has_text="Not allowed")).to_contain_text("reader")
    assert reader.get("/api/audit").status == 403

    page.goto(f"{Dashboard(tunemq, env=key['boss']).address}/#/audit")
    expect_column(page, "Action", ["cancel", "submit", "submit", "submit"], "Audit")
    page.get_by_role("searchbox").fill("bob")
    expect_column(page, "Of", ["three"], "Audit")


def test_names_an_agent_that_was_set_aside(tunemq, page):
    tunemq.broker()
    tunemq.agent("good", "--cpus", "1")
    script = f"""
        case "$TUNEMQ_TRIAL_DIR" in */agent-bad/*) echo 'OSError: {MARKUP}' >&2; exit 1;; esac
        sleep 0.1
    """
    tunemq("submit", tunemq.write("b.json", jobs(script, 5000)))
    tunemq.wait_for_trials("completed")
    tunemq.agent("bad", "--cpus", "1")
    ui = Dashboard(tunemq)
    (entry,) = wait_until(lambda: ui.json("/api/experiments/b/set-aside"), "the agent's failures")
    tunemq("pause", "b")

    page.goto(f"{ui.address}/#/fleet")
    card = page.locator(".card", has_text="Set aside for b")
    expect(card.get_by_role("heading")).to_have_text("bad")
    assert ui.metrics()["tunemq_agent_set_aside", "bad", "b"] == 1
    card.get_by_role("link", name="b", exact=True).click()
    expect(page.get_by_role("link", name="Errors")).to_have_attribute("aria-current", "page")
    expect(page.get_by_text(entry["reason"])).to_have_count(1)


def test_warns_of_a_full_store_until_there_is_room(tunemq, page):
    def limit_memory(size):
        tunemq.spawn("redis-cli", "-p", redis.port, "config", "set", "maxmemory", size).wait()

    redis = tunemq.redis()
    tunemq.broker(redis=redis)
    page.goto(Dashboard(tunemq).address)
    expect(page.get_by_text("No experiments yet")).to_be_visible()
    limit_memory(1)
    expect(page.get_by_role("status")).to_contain_text("New work waits")
    expect(page.get_by_role("status")).to_contain_text("maxmemory")
    limit_memory(0)
    expect(page.get_by_text("maxmemory")).to_have_count(0)
