"""The views of a search that changes, is noisy, or is compared with another."""

import itertools
import json
import re

from browsing import brush, chart, expect_chart, expect_column, expect_row, expect_trials, rows
from dashboard import MARKUP, Dashboard
from playwright.sync_api import expect


def grid(script, params, **keys):
    spec = {"script": script, "params": params, "minimize": "loss", "search": "grid", "seed": 1}
    return spec | keys


def tell(message):
    """A line of script that sends a message on the report socket."""
    return f"echo '{json.dumps(message)}' >&3; read -r answer <&3"


def test_marks_where_a_revision_began_and_keeps_what_the_space_dropped(tunemq, page):
    script = "echo loss=$((PARAM_n + ${PARAM_m:-5}))"
    before = {"kind": [MARKUP, "old"], "n": [1]}
    tunemq("run", tunemq.write("s.json", grid(script, before)))
    page.goto(f"{Dashboard(tunemq).address}/#/experiments/s")
    expect_trials(page, [1, 0])

    after = {"kind": ["new"], "n": [2], "m": {"choice": [6, 7], "was": 5}}
    tunemq("run", "--amend", tunemq.write("s.json", grid(script, after)))
    expect_column(page, "Revision", ["2", "2", "1", "1"])
    expect_column(page, "kind", ["new", "new", "old", MARKUP])
    expect_column(page, "m", ["7", "6", "5", "5"])
    expect(page.locator("tr.divider")).to_contain_text(
        re.compile(r"Revision 2, from #2: .*params.m")
    )
    expect(page.locator(".tile", has_text="Lowest")).to_contain_text("from revision 1")
    expect_chart(page, "Best score", "rev 2")

    page.get_by_role("link", name="Revisions").click()
    second = page.locator(".card", has_text="Revision 2")
    expect(second).to_contain_text("8, by trial 2")
    second.get_by_role("link", name="2 trials").click()
    expect_trials(page, [3, 2])


def test_shows_what_trials_asked_and_attached_and_pruned_ones_flatten_nothing(tunemq, page):
    script = f"""
        {tell({"suggest": "x", "domain": {"uniform": [0, 1]}})}
        {tell({"attrs": {"note": MARKUP}})}
        if [ "$PARAM_n" = 0 ]; then
            {tell({"step": 1, "metrics": {"loss": 1e6}})}
            {tell({"prune": "hopeless"})}
        else echo "loss=$((10 + PARAM_n))"; fi
    """
    initial = [{"n": n} for n in range(6)]
    spec = grid(script, {"n": list(range(6))}, search="random", initial=initial, trials=6)
    tunemq("run", tunemq.write("s.json", spec))
    page.goto(f"{Dashboard(tunemq).address}/#/experiments/s")

    expect_column(page, "note", [MARKUP] * 6)
    expect(rows(page).last).to_contain_text("hopeless")
    expect_chart(page, "Best score", r"loss from 10\.8 to 15\.2; 1 trial beyond the axis")
    page.get_by_role("combobox", name="Scale").select_option("log scale")
    expect_chart(page, "Best score", "logarithmic")
    page.get_by_role("link", name="Parameters").click()
    expect_chart(page, "x", "logarithmic")
    page.get_by_role("combobox", name="Across").select_option("x")
    expect_chart(page, "Contour", "^x from .*; n$")


def colours_down(canvas, across):
    """The colours of the long runs of pixels in one column, from the top. Blank is left out."""
    read = """(canvas, across) => {
        const x = Math.round(across * canvas.width);
        const { data } = canvas.getContext("2d").getImageData(x, 0, 1, canvas.height);
        return [...new Uint32Array(data.buffer)];
    }"""
    runs = itertools.groupby(canvas.evaluate(read, across))
    return [colour for colour, run in runs if colour != 0 and len(list(run)) > 10]


def test_the_contour_colours_only_what_completed_trials_show(tunemq, page):
    script = f"""
        if [ "$PARAM_x" = 100 ]; then
            {tell({"prune": "hopeless"})}
        elif [ "$PARAM_x" = 26 ]; then exit 1
        elif [ "$PARAM_kind" = good ]; then echo loss=1
        else echo loss=2; fi
    """
    params = {"x": {"int": [0, 100]}, "kind": ["good", "bad"]}
    initial = [{"x": x, "kind": kind} for x in (0, 5, 20, 26, 100) for kind in params["kind"]]
    spec = grid(script, params, search="random", initial=initial, trials=len(initial))
    tunemq("run", tunemq.write("s.json", spec))
    page.goto(f"{Dashboard(tunemq).address}/#/experiments/s")
    page.get_by_role("link", name="Parameters").click()
    page.get_by_role("combobox", name="Across").select_option("x")
    expect_chart(page, "Contour", "^x from .*; kind$")

    bad, good = colours_down(chart(page, "Contour"), 0.18)
    assert bad != good
    beyond_failures, far_from_results = 0.4, 0.75
    for across in (beyond_failures, far_from_results):
        assert colours_down(chart(page, "Contour"), across) == []
    expect_chart(page, "x", "2 trials failed")


def test_the_url_keeps_the_filter_the_order_and_the_columns(tunemq, page):
    script = """printf '{"metrics": {"loss": %d, "memory": %d}}\\n' $PARAM_n $((PARAM_n % 3)) >&3"""
    script += "; read -r answer <&3"
    tunemq("run", tunemq.write("s.json", grid(script, {"n": list(range(8))})))
    page.goto(f"{Dashboard(tunemq).address}/#/experiments/s")

    brush(page, axis=0, start=0.02, end=0.5)
    expect_trials(page, [7, 6, 5, 4])
    page.get_by_role("searchbox").fill("n!=7")
    page.get_by_text("Columns").click()
    page.get_by_role("checkbox", name="memory", exact=True).check()
    page.get_by_role("heading", name="Trials").click()
    page.get_by_role("button", name="memory").click()
    expect_trials(page, [6, 4, 5])

    page.reload()
    expect_trials(page, [6, 4, 5])
    expect_column(page, "memory", ["0", "1", "2"])
    expect(page.get_by_role("searchbox")).to_have_value("n!=7")
    with page.expect_download() as download:
        page.get_by_role("link", name="as CSV").click()
    assert download.value.suggested_filename == "s.csv"
    assert download.value.path().read_text() == tunemq("results", "--format", "csv").stdout

    page.goto(page.url.partition("?")[0] + "?columns=[&sort=nope&keep.params.n=7&scale=odd")
    expect_trials(page, range(7, -1, -1))


def test_with_repeats_everything_ranks_by_the_mean(tunemq, page):
    # The luckiest run is in the set with the worst mean.
    script = "set -- 1 9 4 5 3 4; shift $TUNEMQ_TRIAL; echo loss=$1"
    tunemq("run", tunemq.write("s.json", grid(script, {"n": [0, 1, 2]}, repeats=2)))
    recommended = tunemq.json("status")["recommended"]
    page.goto(Dashboard(tunemq).address)
    expect_column(page, "Best score", ["3.5"], "Experiments")

    page.get_by_role("link", name="s", exact=True).click()
    expect(page.locator(".tile", has_text="Lowest mean loss")).to_contain_text("3.5")
    tile = page.locator(".tile", has_text="Recommended")
    expect(tile).to_contain_text(re.compile(rf"± .*Trial {recommended['trial']}"))
    expect_chart(page, "Best score", "mean loss from 3.44 to 5.06")
    page.get_by_role("button", name="mean loss").click()
    expect_trials(page, [4, 5, 2, 3, 0, 1])
    page.get_by_role("link", name="Sets").click()
    expect_column(page, "Mean", ["3.5", "4.5", "5"], "Sets")
    expect_column(page, "Deviation", ["0.707", "0.707", "5.66"], "Sets")
    chart(page, "Leading sets")


def test_shows_trials_and_experiments_side_by_side(tunemq, page):
    script = "echo loss=9; echo loss=$PARAM_n"
    for name, values in [("a", [3, 4]), ("b", [1, 2])]:
        spec = grid(script, {"n": values, "text": MARKUP}, env={"KEY": f"secret-{name}"})
        tunemq("run", tunemq.write(f"{name}.json", spec))
    page.goto(Dashboard(tunemq).address)

    for name in "ab":
        page.get_by_role("checkbox", name=f"Compare {name}").check()
    page.get_by_role("link", name="Compare 2").click()
    expect_row(page, "Best", [re.compile("^3 trial 0"), re.compile("^1 trial 0")])
    expect_row(page, "params.n", [re.compile(r"3,4"), re.compile(r"1,2")])
    expect(page.get_by_role("rowheader", name="params.text")).to_have_count(0)
    expect(page.locator("main")).not_to_contain_text("secret")
    expect_chart(page, "Best so far", "trials from .*; loss from")

    page.get_by_role("link", name="b", exact=True).click()
    for trial in [0, 1]:
        page.get_by_role("checkbox", name=f"Compare trial {trial}").check()
    page.get_by_role("link", name="Compare 2").click()
    expect(expect_row(page, "n", ["1", "2"])).to_have_class("marked")
    expect(expect_row(page, "text", [MARKUP, MARKUP])).not_to_have_class("marked")
    expect_chart(page, "Learning curves", "step from")
