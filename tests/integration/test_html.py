"""The HTML reports in real Chromium: on a desk, in the dark and on a phone."""

import json
import re
import subprocess
from collections import Counter

import pytest
from report.samples import REPORT
from report.scenes import exchange, many_causes, marked_up_project, night, project, refusal
from support.cli import ROOT, driftlint
from support.environments import environment

from driftlint.report import render

pytestmark = pytest.mark.integration


def missing(*seconds):
    return [refusal(second, "text", "missing", top_k=turn) for turn, second in enumerate(seconds)]


LOGS = {
    "night": list(night()),
    "many": list(many_causes()),
    "untimed": missing(None, None),
    "instant": missing(0, 0.5),
    "seconds": missing(0, 1),
    "minutes": missing(*range(0, 600, 7)),
    "days": missing(*range(0, 140_000, 5000)),
    "years": missing(0, 10**7, 10**8),
    "healthy": [exchange(second, text="a") for second in range(100)],
}
PAGES = [*LOGS, "markup", "findings", "markup_findings"]


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    top = tmp_path_factory.mktemp("pages")

    def write(name, *arguments, cwd):
        run = driftlint(*arguments, "--format", "html", "--output", top / f"{name}.html", cwd=cwd)
        assert run.code in (0, 1), run.err

    for name, records in LOGS.items():
        write(name, "triage", "access.jsonl", cwd=project(top / name, records))
    write("markup", "triage", marked_up_project(top), cwd=top)
    write("markup_findings", "check", cwd=top)
    (top / "findings.html").write_text(render(REPORT, "html"), "utf-8")
    browse = [environment("browser") / "python", ROOT / "tests/report/browse.py"]
    return json.loads(subprocess.check_output([*browse, *top.glob("*.html")], timeout=300))


def contrast(colours):
    def luminance(colour):
        shares = (((int(part) / 255 + 0.055) / 1.055) ** 2.4 for part in re.findall(r"\d+", colour))
        return sum(a * b for a, b in zip((0.2126, 0.7152, 0.0722), shares, strict=True)) + 0.05

    ink, page = map(luminance, colours)
    return ink / page


@pytest.mark.parametrize("name", PAGES)
def test_each_page_stands_alone_and_is_readable(seen, name):
    for view, page in seen[name].items():
        assert len(page["requests"]) == 1
        assert page["messages"] == []
        assert page["title"].startswith("driftlint ")
        assert not {"script", "img", "link", "iframe", "i"} & set(page["elements"])
        assert not [each for each in page["attributes"] if each.startswith(("on", "src"))]
        assert (page["overflow"], page["unreadable_labels"], page["dead_links"]) == (0, [], [])
        ratio = contrast(page["colours"])
        assert (ratio if view == "dark" else 1 / ratio) > 7
        assert "What was checked" in page["text"]


@pytest.mark.parametrize("view", ["desk", "phone"])
def test_the_chart_draws_what_the_log_holds(seen, view):
    page = seen["night"][view]
    drawn, fills, scales = Counter(), {}, []
    for bar in page["bars"]:
        field, count = re.fullmatch(r"[\d:]+, (\w+).*: (\d+)", bar["title"]).groups()
        drawn[field] += int(count)
        fills[field] = bar["fill"]
        scales.append(bar["height"] / int(count))
    errors = [each["response_body"]["detail"][0] for each in LOGS["night"] if each["status"] == 422]
    outage = sum(each["status"] == 503 for each in LOGS["night"])
    assert drawn == Counter((error["loc"][1] for error in errors), unavailable=outage)
    assert len(set(fills.values())) == len(drawn) == 5
    assert max(scales) < min(scales) * 1.1
    onset = min(bar["x"] for bar in page["bars"] if bar["fill"] == fills["model_version"])
    assert page["rise"] == [pytest.approx(onset, abs=3)]
    assert {"rose at 02:00", "01:00"} <= set(page["labels"])


def test_smaller_causes_share_one_fill_and_are_all_drawn(seen):
    bars = seen["many"]["desk"]["bars"]
    assert len({bar["fill"] for bar in bars}) == 6
    drawn = sum(int(bar["title"].rpartition(" ")[2]) for bar in bars)
    assert drawn == pytest.approx(len(LOGS["many"]), rel=0.01)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("untimed", "The log gives them no times."),
        ("instant", "No timeline: the log spans one second."),
        ("healthy", "0 of 100 requests failed"),
    ],
)
def test_a_page_without_bars_says_why(seen, name, words):
    page = seen[name]["desk"]
    assert page["bars"] == []
    assert words in page["text"]
    assert ("text: missing" in page["text"]) == (name != "healthy")


@pytest.mark.parametrize("name", ["markup", "markup_findings"])
def test_markup_is_shown_as_text(seen, name):
    assert "<script>document.title='obeyed'</script>" in seen[name]["desk"]["text"]
