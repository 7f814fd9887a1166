"""Records of several fields, chats and pictures: a duplicate only if every part is."""

import json
from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from es_dedup import DedupError, DedupIndex, compare, deduplicate, read_documents
from tests.corpus import article
from tests.helpers import keepers_of, run, write_jsonl

PASSAGE, OTHER = article("passage"), article("other")
METHODS = ["overlap", "news", "questions", "exact"]


def removed(records, **settings):
    return [int(pair.id) for pair in deduplicate(records, **settings).duplicates]


def chat(*texts, system=PASSAGE):
    turns = [{"role": ("user", "assistant")[n % 2], "content": t} for n, t in enumerate(texts)]
    return {"messages": [{"role": "system", "content": system}, *turns]}


@pytest.mark.parametrize("method", METHODS)
def test_questions_on_one_passage_all_stay_and_a_copy_finds_its_own(method):
    records = [{"context": PASSAGE, "question": article(n)[:12]} for n in range(30)]
    result = deduplicate([*records, dict(records[25])], method=method)
    assert (keepers_of(result), result.variants) == ({"30": "25"}, [])


@pytest.mark.parametrize("method", METHODS)
def test_words_do_not_move_between_fields(method):
    records = [{"a": "good morning", "b": "everyone"}, {"a": "good", "b": "morning everyone"}]
    records += [{"a": "good morning everyone", "b": ""}, {"a": None, "b": "good morning everyone"}]
    assert removed(records, text_field="a,b", method=method) == []


def test_each_field_is_judged_by_the_method_and_the_one_that_fails_is_named():
    first = {"instruction": "Sum it up.", "input": PASSAGE, "output": OTHER}
    cut = OTHER.rpartition("\n")[0]
    assert compare(first, {**first, "instruction": "SUM IT UP", "output": cut}).duplicate_of
    pair = compare(first, {**first, "instruction": "Translate it."})
    assert not (pair.verdict.duplicate or pair.verdict.variant)
    first["instruction"], second = "Sum up", {**first, "instruction": "Sum"}
    assert (
        compare(second, {**second, "instruction": ""}).verdict.details["rule"] == "no_counterpart"
    )


def test_nested_fields_under_one_parent_are_all_read():
    records = [{"t": {"zh": PASSAGE, "en": text}} for text in ("one", "two", "one")]
    assert removed(records, text_field="t.zh,t.en") == [2]


def test_options_count_under_a_long_passage():
    rows = [{"材料": PASSAGE * 3, "题干": "哪项正确", "A": a, "B": "铁"} for a in "水火水"]
    assert removed(rows) == [2]


def test_a_chat_is_compared_by_turn_and_role():
    base = chat("When should I prune roses?", "In late winter.")
    system, asked, answered = base["messages"]
    parts = [{"type": "text", "text": "When should I prune ROSES?"}]
    sharegpt = [{"from": " Ｈuman:", "value": asked["content"]}, {"from": "gpt", "value": "In late winter"}]  # fmt: skip
    records = [
        base,
        chat("When should I prune roses?", "In early autumn."),
        chat("When should I prune roses?"),
        {"messages": [system, {**asked, "role": "assistant"}, {**answered, "role": "user"}]},
        {"messages": [system, {"role": "user", "content": parts}, answered]},
        {"system": PASSAGE, "conversations": sharegpt},
        {"system": PASSAGE, "instruction": asked["content"], "input": "", "output": "In late winter."},
    ]  # fmt: skip
    assert keepers_of(deduplicate(records)) == dict.fromkeys("456", "0")


def called(name, arguments, result="12"):
    call = {"id": name, "type": "function", "function": {"name": "add", "arguments": arguments}}
    record = chat("Add them.")
    record["messages"] += [
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": name, "content": result},
    ]
    return record


def test_tool_calls_count_but_their_ids_do_not():
    records = [
        called("a", '{"x": 5, "id": [7]}'),
        called("b", '{"x": 5, "id": [8]}'),
        called("c", '{"x": 5, "id": [7]}', "-12"),
        called("d", '{"id":[7],"x":5}'),
    ]
    assert keepers_of(deduplicate(records)) == {"3": "0"}


@pytest.mark.parametrize("method", ["overlap", "news"])
def test_the_order_of_a_calls_keys_does_not_count(method):
    arguments = {"from": "Oslo", "to": "Bergen", "seats": 2, "return": True}
    first, *others = (called("a", dict(each)) for each in permutations(arguments.items()))
    assert removed([first, *others], method=method) == list(range(1, 24))
    changes = {"from": "Bergen", "to": "Oslo"}, {"return": 1}
    distinct = [called("a", dict(reversed((arguments | each).items()))) for each in changes]
    assert removed([first, *distinct], method=method) == []
    assert removed([first, others[-1] | {"title": "RETRACTED"}], method=method) == []


def test_a_picture_in_a_turn_counts():
    def shown(url):
        return chat([{"type": "image_url", "image_url": {"url": url}}, {"text": "What is it?"}])

    urls = [f"data:image/png;base64,{n}" for n in range(30)]
    assert keepers_of(deduplicate(map(shown, [*urls, urls[25]]))) == {"30": "25"}


def test_a_chat_in_a_table_cell_is_still_a_chat():
    rows = [chat("Yes?", answer) for answer in ("Roses", "Tulips", "Roses")]
    assert removed([{"messages": json.dumps(row["messages"])} for row in rows]) == [2]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "shown",
    [
        lambda n: {"image": f"{n}"},
        lambda n: {"Audio URLs": [f"{n}"]},
        lambda n: {"image": {"bytes": b"%d" % n, "path": None}},
        lambda n: {"file_name": f"{n}.JPG"},
    ],
)
def test_one_text_under_many_pictures(method, shown):
    records = [{"text": "What animal is this?", **shown(n)} for n in [*range(40), 33]]
    result = deduplicate(records, method=method)
    assert (keepers_of(result), result.variants) == ({"40": "33"}, [])


@pytest.mark.parametrize(
    "names",
    [
        "prompt response_a response_b",
        "question human_answers",
        "problem generated_solution",
        "instruction generation",
        "document query",
        "query positive negative",
        "text text_pair",
        "text translation",
        "text response",
        "prompt code",
        "sentence1 sentence2",
        "to text subject",
    ],
)
def test_no_content_field_is_passed_over(names):
    *same, last = names.split()
    rows = [dict.fromkeys(same, PASSAGE) | {last: text} for text in ("Roses", "Tulips", "Roses")]
    assert removed(rows) == [2]


def test_what_only_describes_a_content_field_is_not_content():
    about = ["prompt_id", "response_model", "num_responses", "answer_length", "source"]
    assert removed([{"prompt": PASSAGE} | dict.fromkeys(about, each) for each in "甲乙"]) == [1]


def test_a_field_can_be_left_out():
    records = [{"prompt": PASSAGE, "response": text, "image": text} for text in ("甲", "乙")]
    result = deduplicate(records, ignore_fields=["response", "Image"])
    assert (result.summary.duplicates, result.summary.compared) == (1, ["prompt"])
    with pytest.raises(DedupError, match="'respnse' is to be ignored, but no record"):
        deduplicate(records, ignore_fields="respnse")
    assert removed([{"prompt": PASSAGE}], against=records, ignore_fields="response") == [0]
    assert removed([{"text": PASSAGE, "avatar": f"{n}.png"} for n in range(2)]) == [1]


@given(st.lists(st.tuples(*[st.sampled_from(["", "a", "b", "a\nb", "a b"])] * 3), max_size=12))
def test_exact_fields_agree_with_a_set(rows):
    records = [dict(zip("xyz", row, strict=True)) for row in rows]
    expected = [n for n, row in enumerate(rows) if any(row) and row in rows[:n]]
    assert removed(records, text_field="x,y,z", method="exact") == expected


def test_exact_takes_no_difference_for_form():
    urls = ["http://a.cn/X", "http://a.cn/x", "http://a.cn/x ", "http://a.cn/x", "?", "?", "", ""]
    assert removed(urls, method="exact") == [3, 5]


def test_a_reference_set_has_its_own_fields():
    records = [{"src": PASSAGE, "tgt": OTHER}]
    for reference, own in [
        ({"Instruction": PASSAGE, "Output": OTHER}, None),
        ({"zh": PASSAGE, "en": OTHER}, "zh,en"),
    ]:
        assert removed(records, text_field="src,tgt", against=[reference], against_text_field=own)
    with pytest.raises(DedupError, match="no field 'txet'"):
        deduplicate(["a"], against=[{"text": "a"}], against_text_field="txet")


def test_the_api_finds_the_usual_names():
    result = deduplicate([{"编号": name, "标题": "题", "正文": PASSAGE} for name in "甲乙"])
    assert keepers_of(result) == {"乙": "甲"}


def test_the_summary_names_the_fields_of_every_shape(tmp_path):
    feed = {"id": 1, "title": "题", "link": "x", "description": PASSAGE, "image": "a"}
    files = [write_jsonl(tmp_path / f"{n}.jsonl", [r]) for n, r in enumerate([feed, chat("Hi")])]
    said = run("dedup", *files).stderr
    assert "Fields compared: title, description, image, messages. Not compared: link\n" in said


def test_a_subject_is_given_to_questions_that_have_none(tmp_path):
    texts = [f"{name}有5个苹果，吃了2个，还剩几个苹果？" for name in ("小明", "小红")]
    path = write_jsonl(tmp_path / "a.jsonl", [{"text": text} for text in texts])
    kept = [
        run("dedup", path, "--method", "questions", "--subject", subject).stdout.splitlines()
        for subject in ("数学", "语文")
    ]
    assert [[json.loads(line) for line in lines] for lines in kept] == [
        [{"text": texts[0]}],
        [{"text": text} for text in texts],
    ]


def test_an_index_compares_stored_records_by_field(tmp_path, client, index_name):
    first = [chat("Roses?", "Winter."), {"text": "A dog.", "image": {"bytes": b"\xff"}}]
    index = DedupIndex(client, index_name)
    index.add({"id": f"a{n}", **record} for n, record in enumerate(first))
    later = [*first, chat("Roses?", "Autumn."), {"text": "A dog.", "image": {"bytes": b"\xfe"}}]
    assert [[m.id for m in index.query(record) if m.duplicate] for record in later] == [
        *(["a0"], ["a1"], [], [])
    ]
    path = write_jsonl(tmp_path / "a.jsonl", [{"id": 0, **later[0]}, {"id": 2, **later[2]}])
    assert keepers_of(index.add(read_documents([path]))) == {"0": "a0"}
