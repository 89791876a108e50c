"""The commands in the README's first search and in the tutorial work as they are printed."""

import csv
import json
import os
import re
import sys
from pathlib import Path

import pytest
from workspace import BINARY, ROOT

BLOCK = re.compile(r"(?:as `(?P<file>[^`]+)`:\n\n)?```(?P<language>\w+)\n(?P<text>.*?)```", re.S)


def follow(tunemq, page):
    """Saves each block that the page says to save, and runs each block of shell commands."""
    folders = [str(BINARY.parent), str(Path(sys.executable).parent), os.environ["PATH"]]
    env = {"PATH": os.pathsep.join(folders), "PYTHONPATH": str(ROOT / "client/python")}
    printed = ""
    for block in BLOCK.finditer(page):
        if block["file"]:
            tunemq.write(block["file"], block["text"])
        elif block["language"] == "sh":
            done = tunemq.spawn("bash", "-ec", block["text"], env=env).wait()
            printed += done.stdout + done.stderr
    return printed


def test_the_tutorial(tunemq):
    printed = follow(tunemq, (ROOT / "docs/tutorial.md").read_text())

    model = json.loads((tunemq.path / "model/model.json").read_text())
    assert model["slope"] == pytest.approx(3, abs=0.5)
    rows = list(csv.DictReader((tunemq.path / "trials.csv").read_text().splitlines()))
    assert {row["state"] for row in rows} == {"completed", "pruned"}
    counts = {one["name"]: one["trials"] for one in tunemq.json("list")}
    assert counts == {"first": 20, "line": 45, "distance": 20}
    # The search has no seed, so advice on what it found may or may not appear. No doubt should.
    advice = re.compile("edge of|tie within the noise|no effect on the score|as if they were noisy")
    assert [hint for hint in re.findall("Hint:.*", printed) if not advice.search(hint)] == []


def test_the_first_search_of_the_readme(tunemq):
    blocks = BLOCK.finditer((ROOT / "README.md").read_text())
    first_search = next(block[0] for block in blocks if "tunemq run" in block["text"])
    follow(tunemq, re.sub(r"(?m)^pip install .*\n", "", first_search))

    assert tunemq.json("best")["params"]["x"] == pytest.approx(2, abs=0.5)


def first_commands(page):
    blocks = BLOCK.finditer((ROOT / "docs" / page).read_text())
    return next(block[0] for block in blocks if block["language"] == "sh")


def test_the_first_batch(tunemq):
    printed = follow(tunemq, first_commands("batches.md"))

    counts = (tunemq.path / "counts.txt").read_text().splitlines()
    assert counts == ["2 data/a.txt", "1 data/b.txt", "3 data/c.txt"]
    assert "Resuming count at 2/3" in printed


def test_the_first_amendment(tunemq):
    follow(tunemq, first_commands("changing.md"))

    assert tunemq.json("best")["revision"] == 2


def pages():
    return [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_in_the_docs_leads_somewhere():
    broken = []
    for page in pages():
        prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.S)
        for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose):
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {link}")
    assert broken == []
