"""The list of what to read first."""

import csv
import json

import pytest

from keras_transformer.common.errors import InputError
from tests.fake_translators import Job
from tests.formats.samples import POT, XLIFF_1, XLIFF_2


def test_entries_are_listed_worst_first_and_no_cell_is_a_formula(tmp_path):
    texts = {"sure": "Go", "=x": "=A long sum", "odd": "An odd one", "no": "refused", "id": "a_b"}
    job, path = Job(tmp_path, "a.json", json.dumps(texts, indent=1)), tmp_path / "r.csv"
    job.run(report=path)
    with path.open(encoding="utf-8-sig", newline="") as stream:
        rows = list(csv.reader(stream))
    assert [row[:6] for row in rows] == [
        ["key", "line", "source", "translation", "confidence", "status"],
        ["no", "5", "refused", "refused", "", "left"],
        ["odd", "4", "An odd one", "AN ODD ONE", "0.1", "doubtful"],
        ["'=x", "3", "'=A long sum", "'=A LONG SUM", "0.09", "new"],
        ["sure", "2", "Go", "GO", "0.5", "new"],
        ["id", "6", "a_b", "a_b", "", "copied"],
    ]
    assert (job.report.translated, str(job.report)) == (
        3,
        "2 new, 0 kept, 0 stale, 1 doubtful, 1 left.",
    )
    job.run(report=path)
    assert 'AN ODD ONE,0.1,kept,"the translation failed a check' in path.read_text()


@pytest.mark.parametrize(
    ("name", "content", "mark"),
    [
        ("a.po", POT.replace("Open", "odd"), "# keras-transformer: doubtful"),
        ("a.xlf", XLIFF_1.replace(">a <", ">odd <"), 'state-qualifier="x-doubtful"'),
        ("a.xlf", XLIFF_2.replace(">a <", ">odd <"), 'subState="mt:doubtful"'),
    ],
)
def test_a_doubtful_entry_is_written_and_marked(tmp_path, name, content, mark):
    text = Job(tmp_path, name, content).run()
    assert (text.count(mark), "ODD" in text) == (1, True)


@pytest.mark.parametrize("name", ["a.json", "out-a.json", "terms.csv"])
def test_a_report_replaces_nothing_but_a_report(tmp_path, name):
    (tmp_path / "terms.csv").write_text("en,de\n")
    with pytest.raises(InputError, match="Choose another file"):
        Job(tmp_path, "a.json", '["Go"]').run(report=tmp_path / name)
