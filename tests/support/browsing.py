"""Finds and uses the parts of the dashboard's pages, for the tests in tests/browser."""

import re

from playwright.sync_api import expect
from processes import wait_until


def rows(page, table="Trials"):
    return page.get_by_role("table", name=table, exact=True).locator("tbody tr:not(.divider)")


def expect_trials(page, numbers, table="Trials"):
    expect(rows(page, table).get_by_role("link")).to_have_text([f"#{number}" for number in numbers])


def chart(page, name):
    """Waits until the chart has been drawn on."""
    canvas = page.get_by_role("img", name=name, exact=True)
    pixels = "c => c.getContext('2d').getImageData(0, 0, c.width, c.height).data.some(Boolean)"
    wait_until(lambda: canvas.evaluate(pixels), f"the chart {name}")
    return canvas


def brush(page, axis, start, end):
    """Drags along the first (0) or last (1) axis, between fractions of the height from the top."""
    canvas = chart(page, "Parallel coordinates")
    canvas.scroll_into_view_if_needed()
    box = canvas.bounding_box()
    x = box["x"] + (box["width"] - 64 if axis else 64)
    page.mouse.move(x, box["y"] + start * box["height"])
    page.mouse.down()
    page.mouse.move(x, box["y"] + end * box["height"], steps=3)
    page.mouse.up()


def expect_chart(page, name, pattern):
    """Checks the words in which a chart describes itself to a screen reader."""
    expect(chart(page, name)).to_have_attribute("aria-description", re.compile(pattern))


def expect_column(page, title, texts, table="Trials"):
    """Waits until the column under `title` holds these cells."""
    read = """(table, title) => {
        const column = [...table.tHead.rows[0].cells].findIndex((th) => th.textContent === title);
        const rows = [...table.querySelectorAll("tbody tr:not(.divider)")];
        return rows.map((row) => row.cells[column]?.textContent);
    }"""
    found = page.get_by_role("table", name=table, exact=True)
    wait_until(lambda: found.evaluate(read, title) == texts, f"{texts} under {title}")


def expect_row(page, title, texts):
    """Checks a row of things side by side."""
    row = page.get_by_role("row").filter(has=page.get_by_role("rowheader", name=title, exact=True))
    expect(row.get_by_role("cell")).to_have_text(texts)
    return row
