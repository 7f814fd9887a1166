import csv
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from es_dedup import DedupError, deduplicate, evaluate
from tests.helpers import read_jsonl, run, write_jsonl

EXAMPLE = Path(__file__).parents[2] / "examples" / "pairs.csv"
CASES = Path(__file__).parents[1] / "cases"
with EXAMPLE.open(encoding="utf-8") as file:
    ROWS = {row["id"]: row for row in csv.DictReader(file)}
TEXT, OTHER = ROWS["unrelated"]["a"], ROWS["unrelated"]["b"]


class Letters:
    """An encoder that remembers what it was asked."""

    name = "letters"

    def __init__(self):
        self.asked = []

    def encode(self, texts):
        self.asked += texts
        return [np.bincount([ord(c) % 256 for c in text], minlength=256) for text in texts]


def pairs_of(*names):
    return [ROWS[name] for name in names]


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"keep": "longest"},
        {"method": "news"},
        {"method": "questions"},
        {"method": "semantic", "semantic": {"encoder": Letters()}},
    ],
    ids=["overlap", "longest", "news", "questions", "semantic"],
)
def test_the_figures_are_those_of_deduplicating_each_pair(settings):
    cases = read_jsonl(CASES / f"{settings.get('method', 'overlap')}.jsonl")[:12]
    pairs = [(case["first"], case["second"], case["duplicate"]) for case in cases]
    pairs += [(row["a"], row["b"], row["label"] == "1") for row in list(ROWS.values())[8:16]]
    result = evaluate(pairs, thresholds=[0.3, 1], **settings)
    assert len(result.tallies) == 3
    assert len({tally[1:] for tally in result.tallies}) > 1
    for tally in result.tallies:
        outcomes = [
            (label, bool(deduplicate([a, b], threshold=tally.threshold, **settings).duplicates))
            for a, b, label in pairs
        ]
        expected = [outcomes.count(each) for each in ((True, True), (False, True), (True, False))]
        assert [tally.found, tally.wrongly_removed, tally.missed] == expected, tally.threshold


def test_a_model_reads_each_passage_once():
    encoder = Letters()
    evaluate(list(ROWS.values())[5:10], method="semantic", semantic={"encoder": encoder})
    assert len(encoder.asked) == len(set(encoder.asked)) > 20


def test_ratios_and_mistakes():
    pairs = [(TEXT, TEXT, 1)] * 3 + [(TEXT, TEXT + "！", 0), (TEXT, OTHER, 1), (TEXT, "", 1)]
    result = evaluate([*pairs, (TEXT, OTHER, 0)], threshold=0.8)
    assert (result.pairs, result.duplicates) == (7, 5)
    assert (result.current.precision, result.current.recall) == (0.75, 0.6)
    assert result.current.f1 == pytest.approx(2 / 3)
    assert [mistake.name for mistake in result.wrong_removals] == ["pair 4"]
    assert [(m.name, m.pair.reason) for m in result.misses] == [
        ("pair 5", "below_threshold"),
        ("pair 6", "empty"),
    ]


def test_a_wrong_removal_outweighs_a_few_misses():
    mislabelled = {**ROWS["three-words"], "label": 0}  # scores above the three with more edits
    pairs = [*pairs_of("markup", "english-edit", "light-edit", "heavier-edit"), mislabelled]
    careful, even = evaluate(pairs).recommended, evaluate(pairs, removal_cost=1).recommended
    assert (careful.wrongly_removed, careful.missed) == (0, 3)
    assert (even.wrongly_removed, even.missed) == (1, 0)
    assert even.f1 > careful.f1
    assert "misses most of the duplicates" in evaluate(pairs).advice


def test_no_lower_threshold_is_recommended_than_the_pairs_call_for():
    assert evaluate(pairs_of("heavier-edit", "unrelated")).recommended.threshold == 0.6


def test_the_current_threshold_stands_unless_another_does_better():
    assert evaluate(pairs_of("markup", "unrelated"), threshold=0.83).recommended.threshold == 0.83


@pytest.mark.parametrize(
    ("pairs", "why"),
    [
        (pairs_of("markup", "rewrite"), "both duplicates and distinct"),
        (pairs_of("unrelated"), "both duplicates and distinct"),
        ([(TEXT, TEXT, 0), (TEXT, OTHER, 1)], "removing nothing"),
    ],
)
def test_pairs_that_support_no_threshold_get_none(pairs, why):
    result = evaluate(pairs)
    assert result.recommended is None
    assert why in result.advice


@pytest.mark.parametrize(
    ("header", "yes", "no"),
    [
        ("a,b,label", "1.0", "0.0"),
        ("Sentence1,Sentence2,Label", "TRUE", "False"),
        ("question1,question2,is_duplicate", "1", "-1"),
        ("text_a,text_b,duplicate", "duplicate", "not duplicate"),
        ("文本1,文本2,是否重复", "是", "否"),
        ("句子A,句子B,标签", "重复", "不重复"),
    ],
)
def test_usual_columns_and_labels(tmp_path, header, yes, no):
    path = tmp_path / "pairs.csv"
    path.write_text(f"{header}\n{TEXT},{TEXT},{yes}\n{TEXT},{OTHER},{no}\n", "gb18030")
    result = evaluate(path)
    assert (result.pairs, result.current[1:]) == (2, (1, 0, 0))


def test_a_data_frame_with_options_for_each_side():
    stem = {"a": "下列哪个是哺乳动物？", "b": "下列哪个是哺乳动物？", "options_a": "A.鲸 B.鲨"}
    rows = [{**stem, "options_b": "A.鲸 B.鲨", "label": True}]
    rows += [{**stem, "options_b": "A.蝙蝠 B.麻雀", "label": False}]
    assert evaluate(pd.DataFrame(rows), method="questions").current[1:] == (1, 0, 0)


@pytest.mark.parametrize(
    ("pairs", "options", "message"),
    [
        ([], {}, "no pairs"),
        ([(TEXT, TEXT, "maybe")], {}, "pair 1: the label 'maybe'"),
        ([(TEXT, TEXT, 1), (TEXT, TEXT, None)], {}, "pair 2: no label"),
        ([(TEXT, TEXT, float("nan"))], {"cutoff": 1}, "not understood"),
        ([{"a": TEXT, "other": TEXT, "label": 1}], {}, "--b-field"),
        ([TEXT], {}, "neither a mapping nor a tuple"),
        ([(TEXT, TEXT, 1)], {"thresholds": [80]}, "from 0 to 1"),
        ([(TEXT, TEXT, 1)], {"removal_cost": 0}, "above 0"),
    ],
)
def test_bad_input(pairs, options, message):
    with pytest.raises(DedupError, match=message):
        evaluate(pairs, **options)


def test_graded_labels_need_a_cutoff(tmp_path):
    rows = [{"x": TEXT, "y": b, "grade": grade} for b, grade in ((OTHER, 1), (TEXT, 4), (OTHER, 3))]
    path = write_jsonl(tmp_path / "graded.jsonl", rows)
    command = ["evaluate", path, "--a-field", "x", "--b-field", "y", "--label-field", "grade"]
    error = run(*command, ok=False).stderr
    assert "line 2" in error
    assert "--cutoff" in error
    result = json.loads(run(*command, "--cutoff", 4, "--json").stdout)
    assert (result["pairs"], result["duplicates"], result["f1"]) == (3, 1, 1)


def test_the_command_reads_nested_cases():
    result = json.loads(run("evaluate", CASES / "news.jsonl", "--method", "news", "--json").stdout)
    assert (result["precision"], result["recall"], result["misses"]) == (1, 1, [])
    assert result["recommended"] == result["threshold"]


def test_the_table_names_the_recommendation_and_marks_the_mistakes():
    printed = run("evaluate", EXAMPLE, "--threshold", 0.9).stdout
    best = evaluate(EXAMPLE).recommended.threshold
    assert f"Recommended threshold: {best:g}," in printed
    assert [line.split()[0] for line in printed.splitlines() if "current" in line] == ["0.90"]
    assert "Misses at 0.9" in printed
    assert "[-破损-]" in printed
    assert "{+残缺+}" in printed
