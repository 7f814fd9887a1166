"""Each setting has the same effect through each command and each kind of input.

`deduplicate` of plain mappings gives the right result, which is itself checked against the
corpus's `effects`.
"""

import json
import random
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from es_dedup.cli.commands import app
from fastapi.testclient import TestClient
from opensearchpy import helpers
from typer.testing import CliRunner

from es_dedup import (
    DedupIndex,
    Settings,
    attach,
    check,
    compare,
    decontaminate,
    deduplicate,
    evaluate,
    read_documents,
    strip,
    with_groups,
)
from es_dedup.service.app import create_app
from tests.corpus import article
from tests.files.support import csv_text, save, save_workbook
from tests.helpers import keepers_of, parse_jsonl, read_jsonl, stored_duplicates, write_jsonl
from tests.settings_corpora import CORPORA, FOOTER, OPENING, PROSE, QUESTIONS, SEMANTIC, Translator

NAMES = {record[field]: record["id"] for record in PROSE.records for field in ("id", "serial")}


def drawn(corpus, seed, count):
    chosen = random.Random(seed).sample(corpus.effects[1:], count)
    settings = Settings.parse(corpus.base)
    for setting, _ in chosen:
        settings = settings.overridden(setting)
    return settings.given()


def name_of(settings):
    return "+".join(
        ".".join([name, *value]) if isinstance(value, dict) else name
        for name, value in settings.items()
    )


SETTINGS = [
    *(corpus.base | setting for corpus in CORPORA for setting, _ in corpus.effects),
    *(drawn(PROSE, seed, 5) for seed in range(4)),
    drawn(PROSE, 4, 5) | {"method": "news"},
    drawn(QUESTIONS, 0, 6),
    drawn(SEMANTIC, 1, 2),
]
each_setting = pytest.mark.parametrize("settings", SETTINGS, ids=name_of)


def corpus_for(settings):
    return {"questions": QUESTIONS, "semantic": SEMANTIC}.get(settings.get("method"), PROSE)


@pytest.fixture
def corpus(settings):
    return corpus_for(settings)


@pytest.fixture(autouse=True)
def model(monkeypatch):
    monkeypatch.setattr("es_dedup.methods.semantic.method.load_encoder", lambda *_: Translator())


def only(settings, *names):
    return {name: value for name, value in settings.items() if name in names}


def fields_in(settings):
    """An index does not remember these."""
    return {name: value for name, value in settings.items() if name.endswith("_field")} | only(settings, "subject")  # fmt: skip


def right(settings):
    return _right(json.dumps(settings))


@cache
def _right(spelled):
    settings = json.loads(spelled)
    return keepers_of(deduplicate(corpus_for(settings).records, **settings))


def in_given_order(settings):
    """`compare` and `query` are told which document came first."""
    return right(settings | {"keep": "first"})


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    return cache(lambda corpus: save_all(tmp_path_factory.mktemp("inputs"), corpus.records))


def save_all(folder, records):
    names = list(records[0])
    rows = [names, *([record[name] for name in names] for record in records)]
    write_jsonl(folder / "in.jsonl", records)
    (folder / "in.json").write_text(json.dumps(records))
    save(folder / "in.csv", csv_text(rows))
    pq.write_table(pa.Table.from_pylist(records), folder / "in.parquet")
    save_workbook(folder / "in.xlsx", 表=rows)
    return sorted(map(str, folder.iterdir()))


@pytest.fixture
def files(saved, corpus):
    return saved(corpus)


@pytest.fixture
def inputs(files, corpus, settings):
    """Each kind by its name, as a function that gives the records afresh."""
    kinds = {
        "iterator": lambda: iter(corpus.records),
        "pandas": lambda: pd.DataFrame(corpus.records),
        "polars": lambda: pl.DataFrame(corpus.records),
        "arrow": lambda: pa.Table.from_pylist(corpus.records),
    }
    for path in files:
        kinds[path] = lambda path=path: read_documents([path])
    kinds["read with the settings"] = lambda: read_documents(files[0], Settings.parse(settings))
    return kinds


def sample(inputs, settings, count):
    """Each new index takes a while, so a setting meets only some kinds there, always with a file."""
    kinds = random.Random(str(settings)).sample(sorted(inputs), count)
    return {kind: inputs[kind] for kind in (*kinds, min(inputs))}


def as_lines(settings, prefix=""):
    """Of TOML, which --set takes too."""
    for name, value in settings.items():
        if isinstance(value, dict):
            yield from as_lines(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}={json.dumps(value, ensure_ascii=False)}"


def as_options(settings):
    options = []
    for name, value in settings.items():
        option = "--" + name.replace("ignore_fields", "ignore_field").replace("_", "-")
        values = value if isinstance(value, list) else [value]
        if isinstance(value, dict):
            options += [f"--set={line}" for line in as_lines({name: value})]
        else:
            options += [option] if value is True else [f"{option}={each}" for each in values]
    return options


def command(*arguments):
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def keepers_in(path):
    return {row["id"]: row["duplicate_of"] for row in read_jsonl(path)}


@pytest.mark.parametrize(
    ("settings", "effect"),
    [
        pytest.param(corpus.base | setting, effect, id=name_of(corpus.base | setting))
        for corpus in CORPORA
        for setting, effect in corpus.effects
    ],
)
def test_each_setting_has_an_effect_here(settings, effect, corpus):
    assert {NAMES.get(name, name) for name in right(settings)} ^ corpus.usual == effect
    assert all(("." in name) == ("id_field" in settings) for name in right(settings))


@each_setting
def test_deduplicate(settings, corpus, inputs):
    for kind, records in inputs.items():
        assert keepers_of(deduplicate(records(), **settings)) == right(settings), kind
    assert keepers_of(deduplicate(corpus.records, Settings.parse(settings))) == right(settings)


@each_setting
def test_dedup_by_options_assignments_and_a_file(settings, files, tmp_path):
    lines = list(as_lines(settings))
    (config := tmp_path / "settings.toml").write_text("\n".join(lines), "utf-8")
    ways = [as_options(settings), [f"--set={line}" for line in lines], ["--config", config]]
    for number, path in enumerate(files):
        command("dedup", path, "--duplicates", found := tmp_path / "found.jsonl", *ways[number % 3])
        assert keepers_in(found) == right(settings), path


@each_setting
def test_against(settings, corpus):
    found = deduplicate(corpus.seconds, against=corpus.firsts, **settings)
    assert keepers_of(found) == in_given_order(settings)


@each_setting
def test_compare(settings, corpus, inputs):
    for kind in ("iterator", min(inputs)):
        records = list(inputs[kind]())
        sides = zip(records[: len(corpus.pairs)], records[len(corpus.pairs) :], strict=True)
        found = [compare(first, second, **settings) for first, second in sides]
        assert {p.id: p.keeper.id for p in found if p.duplicate_of} == in_given_order(settings)


@each_setting
def test_evaluate(settings, corpus, tmp_path):
    rows = [{"id": a["id"][:-2], "a": a, "b": b, "label": 0} for a, b in corpus.pairs]
    expected = {name[:-2] for name in right(settings)}
    found = evaluate(rows, thresholds=[0.5], **settings)
    assert {each.name for each in found.wrong_removals} == expected
    path = write_jsonl(tmp_path / "pairs.jsonl", rows)
    [said] = parse_jsonl(command("evaluate", path, "--at=0.5", "--json", *as_options(settings)))
    assert said["wrongly_removed"] == len(expected)


@each_setting
def test_index_regroup_and_submit(settings, corpus, inputs, client, index_name):
    for number, (kind, records) in enumerate(sample(inputs, settings, 1).items()):
        index = DedupIndex(client, f"{index_name}-{number}", **settings)
        assert keepers_of(index.add(records())) == right(settings), kind
    remembering = DedupIndex(client, index.name, **fields_in(settings))
    assert keepers_of(remembering.regroup()) == right(settings)
    remembering.delete([document.id for document in index.documents()])
    for side in zip(*corpus.pairs, strict=True):
        remembering.submit(side)
    assert stored_duplicates(client, index.name) == right(settings)


@each_setting
def test_query_and_check_on_an_index(
    settings, corpus, inputs, files, client, url, index_name, tmp_path
):
    where, fields = ("--index", index_name, "--url", url), fields_in(settings)
    firsts = write_jsonl(tmp_path / "firsts.jsonl", corpus.firsts)
    command("index", firsts, *where, *as_options(settings))
    index, expected = DedupIndex(client, index_name, **fields), in_given_order(settings)
    for kind, records in inputs.items():
        found = {
            a.query.id: m.id for a in index.query_many(records()) for m in a.matches if m.duplicate
        }
        assert found == expected, kind
    said = parse_jsonl(command("query", "--file", files[0], "--json", *where, *as_options(fields)))
    assert {a["id"]: m["id"] for a in said for m in a["matches"] if m["duplicate"]} == expected

    if corpus is not PROSE:  # whose texts are too short for a passage
        return
    in_memory = sources(check(corpus.records, against=corpus.firsts, **settings))
    for kind, records in sample(inputs, settings, 2).items():
        assert sources(check(records(), index=index)) == in_memory, kind

    # A bare text has none of the fields that the index ranks by or ignores.
    if not only(settings, "same", "within"):
        assert "No stored document matches" in command("query", article("unknown"), *where)
        (essay := tmp_path / "essay.txt").write_text(article("equal", 3), "utf-8")
        [checked] = parse_jsonl(command("check", essay, "--json", *where))
        assert [NAMES[source["id"]] for source in checked["sources"]] == ["equal-a"]


def sources(checked):
    return {each.id: list(each.sources) for each in checked if each.copied > 0.4}


@pytest.mark.parametrize("settings", [s for s in SETTINGS if corpus_for(s) is PROSE], ids=name_of)
def test_check(settings, corpus, inputs):
    firsts = corpus.firsts
    expected = sources(check(corpus.records, against=firsts, **settings))
    copied = {NAMES[name][:-2] for name in expected}
    assert ("draft" in copied) == ("text_field" in settings)
    assert ("site" in copied, "late" in copied) == (
        "same" not in settings,
        "within" not in settings,
    )
    for kind, records in sample(inputs, settings, 3).items():
        found = sources(check(records(), against=firsts, **settings))
        assert {name: each for name, each in found.items() if name[-1] == "b"} == expected, kind


@each_setting
def test_attach_and_with_groups(settings, corpus, client, index_name, source):
    settings = {name: value for name, value in settings.items() if name != "id_field"}
    actions = [{"_id": record["id"], "_source": record} for record in corpus.records]
    source.create(shards=1)
    grouping = DedupIndex(client, f"{index_name}-grouping", **settings)
    helpers.bulk(client, with_groups(actions, grouping, source.name), refresh=True)
    attached = DedupIndex(client, f"{index_name}-attached", **settings)
    source.bulk(actions)  # in their order again
    attach(attached, source.name)
    for index in (grouping, attached):
        found = stored_duplicates(client, index.name).items()
        assert {a.partition("/")[2]: b.partition("/")[2] for a, b in found} == right(settings)


@pytest.fixture
def serving(monkeypatch, url):
    """`es-dedup http` with these options, short of a socket."""

    @contextmanager
    def served(name, *options):
        opened = []
        monkeypatch.setattr(
            "es_dedup.service.running.serve", lambda *given, **_: opened.extend(given)
        )
        command("http", "--index", name, "--url", url, *options)
        index, _, _, limits, _ = opened
        with TestClient(create_app(index, limits), "http://127.0.0.1:8000") as service:
            yield lambda path, body: service.post(path, json=body).raise_for_status().json()

    return served


def as_sent(answers):
    return json.loads(json.dumps([each.as_json() for each in answers]))


@each_setting
def test_the_service(settings, corpus, serving, client, index_name):
    with serving(index_name, *as_options(settings)) as post:
        post("/documents", corpus.firsts)
        compared = [post("/compare", {"first": a, "second": b}) for a, b in corpus.pairs]
        index = DedupIndex(client, index_name, **settings)
        assert [each["duplicate"] for each in compared] == [
            record[index.settings.fields.id] in in_given_order(settings)
            for record in corpus.seconds
        ]
        matches = as_sent(index.query_many(corpus.seconds, nearest=True))
    with serving(index_name, *as_options(fields_in(settings))) as post:  # the index remembers
        assert post("/query", corpus.seconds) == matches
        if corpus is PROSE and settings.get("method") != "exact":
            assert post("/check", corpus.seconds) == as_sent(check(corpus.seconds, index=index))
        post("/documents", corpus.seconds)
    assert stored_duplicates(client, index_name) == right(settings)


@pytest.mark.parametrize("settings", [QUESTIONS.base, QUESTIONS.base | {"answer_field": "key"}], ids=len)  # fmt: skip
def test_the_answer_field_flags_a_duplicate(settings, corpus, inputs, serving, index_name):
    found = [[p.as_json() for p in deduplicate(each(), **settings).duplicates] for each in inputs.values()]  # fmt: skip
    with serving(index_name, *as_options(settings)) as post:
        found.append(post("/documents", corpus.records))
    flagged = {tuple(each["id"] for each in pairs if each.get("answers_differ")) for pairs in found}
    assert flagged == {("weight-b",) * ("answer_field" in settings)}


def ids_in(path):
    return [document.record["id"] for document in read_documents(path)]


ITEMS = [
    {"id": "draft", "question": article("draft", 3)[:80], "other": article("site", 3)[:80]},
    {"id": "figure", "question": OPENING.format(article("figure", 3))[:80], "other": ""},
    {"id": "ticket", "question": f"本单编号T4711，请妥善保存。{article('ticket', 3)}"[:80], "other": ""},
    {"id": "edited", "question": f"根据安排，{article('edited', 3)}"[:80], "other": ""},
]  # fmt: skip
LEAKED = {"draft-a", "draft-b", "figure-a", "ticket-a", "edited-a", "edited-b"}


@pytest.mark.parametrize(
    ("settings", "effect"),
    [
        ({}, set()),
        ({"text_field": "text"}, {"draft-b"}),
        ({"ignore_fields": ["draft"]}, {"draft-b"}),
        ({"threshold": 0.999}, {"edited-b"}),
        ({"remove_variants": True}, {"figure-b", "ticket-b"}),
        ({"ignore": ["T[0-9]+"]}, {"ticket-b"}),
        ({"id_field": "serial", "workers": 1}, set()),
        ({"against_text_field": "other"}, {*LEAKED, "site-a", "site-b"}),
    ],
    ids=lambda each: name_of(each) if isinstance(each, dict) else "",
)
def test_decontaminate(settings, effect, corpus, inputs, files, tmp_path):
    del inputs["read with the settings"]
    expected = [each for each in corpus.records if each["id"] in LEAKED ^ effect]
    names = [each[settings.get("id_field", "id")] for each in expected]
    for kind, records in inputs.items():
        leaks = decontaminate(records(), against=ITEMS, **settings).duplicates
        assert [each.id for each in leaks] == names, kind
    for path, items in zip(files, reversed(save_all(tmp_path, ITEMS)), strict=True):
        out, listed = tmp_path / f"out{Path(path).suffix}", tmp_path / "leaks.jsonl"
        command("decontaminate", path, "--against", items, "-o", out, "--duplicates", listed, *as_options(settings))  # fmt: skip
        assert list(keepers_in(listed)) == names, path
        assert ids_in(out) == [each["id"] for each in corpus.records if each not in expected], path


@pytest.mark.parametrize(
    ("settings", "changed"),
    [
        ({}, set()),
        ({"text_field": "draft"}, set()),
        ({"text_field": "draft", "keep_first": True}, {"draft"}),
        ({"min_documents": 2}, {"text"}),
        ({"text_field": "draft", "id_field": "serial", "min_documents": 2}, {"draft"}),
        ({"text_field": "text,draft", "min_documents": 2, "workers": 1}, {"text", "draft"}),
        ({"text_field": "text,draft", "min_documents": 2, "ignore_fields": ["draft"]}, {"text"}),
        ({"min_documents": 2, "ignore_fields": ["text"]}, {"body"}),
    ],
    ids=lambda each: name_of(each) if isinstance(each, dict) else "",
)
def test_strip(settings, changed, tmp_path):
    pages = [
        {"id": str(n), "serial": f"s{n}"}
        | {name: article(f"{name}{n}") + FOOTER * (n < 2) for name in ("text", "draft", "body")}
        for n in range(8)
    ]
    first = 1 if "keep_first" in settings else 0
    expected = [
        {name: value.removesuffix(FOOTER) if name in changed and n >= first else value for name, value in page.items()}
        for n, page in enumerate(pages)
    ]  # fmt: skip
    losers = [pages[first][settings.get("id_field", "id")]] * bool(changed)
    files = save_all(tmp_path, pages)
    for records in (pages, pd.DataFrame(pages), pl.DataFrame(pages), *map(read_documents, files)):
        stripped = strip(records, **settings)
        assert (stripped.records, [cut.first for cut in stripped.cuts]) == (expected, losers)
    for path in files:
        out, cuts = tmp_path / f"out{Path(path).suffix}", tmp_path / "cuts.jsonl"
        command("strip", path, "-o", out, "--cuts", cuts, *as_options(settings))
        assert [document.record for document in read_documents(out)] == expected, path
        assert [cut["first"] for cut in read_jsonl(cuts)] == losers, path
