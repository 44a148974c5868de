"""The items of a list are known by their sources, not by their places."""

import json
import re

import pytest

from tests.fake_translators import Job

LISTS = {
    "a.json": lambda texts: json.dumps({"s": texts}, indent=1),
    "objects.json": lambda texts: json.dumps([{"id": t[0].lower(), "t": [t]} for t in texts]),
    "a.xml": lambda texts: (
        '<resources><string-array name="s">'
        + "".join(f"\n <item>{text}</item>" for text in texts)
        + "\n</string-array></resources>"
    ),
    "a.xlf": lambda texts: (
        '<xliff version="2.0"><file id="f"><unit id="u">'
        + "".join(f"\n <segment><source>{text}</source></segment>" for text in texts)
        + "\n</unit></file></xliff>"
    ),
}


@pytest.mark.parametrize("name", LISTS)
@pytest.mark.parametrize(
    ("texts", "expected", "counts"),
    [
        (["Blue one"], ["Blau"], (0, 0)),
        (["New one", "Red one", "Blue one"], ["NEW ONE", "RED ONE", "Blau"], (0, 0)),
        (["Red one", "Blue one", "New one"], ["RED ONE", "Blau", "NEW ONE"], (0, 0)),
        (["Blue one", "Red one"], ["Blau", "RED ONE"], (0, 0)),
        (["New one", "Red one", "Blue two"], ["NEW ONE", "RED ONE", "Blau"], (1, 0)),
        (["Red one"], ["RED ONE", "Blau"], (0, 1)),
    ],
)
def test_a_reviewed_item_follows_its_source(tmp_path, name, texts, expected, counts):
    (job := Job(tmp_path, name, LISTS[name](["Red one", "Blue one"]))).run()
    job.review("BLUE ONE", "Blau")
    job.source.write_text(LISTS[name](texts))
    for _ in range(2):
        assert re.findall(r"[A-Z]+ ONE|Blau", job.run()) == expected
        assert (job.report.count("stale"), job.report.count("extra")) == counts
