"""Each setting has the same effect through each command and each kind of input.

The corpus has a pair of documents for each setting to act on. `deduplicate` of plain mappings
gives the right result, which is itself checked against `EFFECTS`.
"""

import csv
import json
import random
from functools import cache

import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from es_dedup.cli.commands import app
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
from tests.corpus import article
from tests.helpers import keepers_of, parse_jsonl, read_jsonl, stored_duplicates, write_jsonl

FOOTER = "\n欢迎转发本文，更多内容请关注临溪日报客户端，版权所有，未经许可不得转载。"


def pair(name, first=None, second=None):
    """`{}` in a text stands for the pair's own article."""
    records = []
    for side, own in (("a", first or {}), ("b", second or {})):
        usual = {"text": "{}", "site": "日报", "date": "2024-03-10", "image": "same.png"}
        record = {"id": f"{name}-{side}", "serial": f"{name}.{side}", **usual, **own}
        record |= {"draft": own.get("draft", record["text"]), "banner": own.get("banner", "简讯")}
        records.append({key: value.format(article(name, 3)) for key, value in record.items()})
    return tuple(records)


OPENING = "市民政局今天通报，全市共有120个服务站。{}"
PAIRS = [
    pair("equal"),
    pair("credited", None, {"text": "{}（记者 林小溪 通讯员 周远山）"}),
    pair("edited", {"text": "根据安排，{}"}, {"text": "按照安排，{}"}),
    pair("grown", None, {"text": "{}\n" + article("sequel", 3)}),
    pair("figure", {"text": OPENING}, {"text": OPENING.replace("120", "350")}),
    pair("earlier", None, {"date": "2024-03-09"}),
    pair("late", None, {"date": "2024-06-01"}),
    pair("site", None, {"site": "晚报"}),
    pair("ticket", *({"text": f"本单编号T{n}，请妥善保存。{{}}"} for n in (4711, 9052))),
    pair("image", None, {"image": "other.png"}),
    pair("draft", {"draft": "{}" + FOOTER}, {"text": article("rewritten"), "draft": "{}" + FOOTER}),
    pair("banner", {"banner": "第3期开奖公告"}, {"banner": "第8期开奖公告"}),
]
RECORDS = [record for side in zip(*PAIRS, strict=True) for record in side]
NAMES = {record[field]: record["id"] for record in RECORDS for field in ("id", "serial")}

USUAL = {"equal-b", "credited-b", "edited-b", "earlier-b", "late-b", "site-b", "banner-b"}
# A setting, and the documents that go only with it, or only without.
EFFECTS = [
    ({"method": "exact"}, {"credited-b", "edited-b"}),
    ({"threshold": 0.999}, {"edited-b"}),
    ({"remove_variants": True}, {"figure-b", "ticket-b"}),
    ({"keep": "longest"}, {"grown-a", "credited-a", "credited-b"}),
    ({"keep": "earliest:date"}, {"earlier-a", "earlier-b"}),
    ({"keep": "site=晚报,日报"}, {"site-a", "site-b"}),
    ({"same": ["site"]}, {"site-b"}),
    ({"within": 7}, {"late-b"}),
    ({"ignore": ["T[0-9]+"]}, {"ticket-b"}),
    ({"ignore_fields": ["image"]}, {"image-b"}),
    ({"text_field": "draft"}, {"draft-b"}),
    ({"title_field": "banner"}, {"banner-b"}),
    ({"id_field": "serial"}, set()),
    ({"workers": 1}, set()),
]


def drawn(seed):
    chosen = random.Random(seed).sample(EFFECTS[1:], 5)
    return {name: value for setting, _ in chosen for name, value in setting.items()}


SETTINGS = [*(each for each, _ in EFFECTS), *map(drawn, range(4)), {**drawn(4), "method": "news"}]
each_setting = pytest.mark.parametrize("settings", SETTINGS, ids="+".join)


def only(settings, *names):
    return {name: value for name, value in settings.items() if name in names}


def fields_in(settings):
    """An index does not remember these."""
    return only(settings, "id_field", "text_field", "title_field")


def right(settings):
    return _right(json.dumps(settings))


@cache
def _right(settings):
    return keepers_of(deduplicate(RECORDS, **json.loads(settings)))


def in_given_order(settings):
    """`compare` and `query` are told which document came first."""
    return right({name: value for name, value in settings.items() if name != "keep"})


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder, names = tmp_path_factory.mktemp("inputs"), list(RECORDS[0])
    rows = [names, *([record[name] for name in names] for record in RECORDS)]
    write_jsonl(folder / "in.jsonl", RECORDS)
    (folder / "in.json").write_text(json.dumps(RECORDS))
    with open(folder / "in.csv", "w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)
    pq.write_table(pa.Table.from_pylist(RECORDS), folder / "in.parquet")
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(folder / "in.xlsx")
    return sorted(map(str, folder.iterdir()))


@pytest.fixture
def inputs(files, settings):
    """Each kind by its name, as a function that gives the records afresh."""
    kinds = {
        "iterator": lambda: iter(RECORDS),
        "pandas": lambda: pd.DataFrame(RECORDS),
        "polars": lambda: pl.DataFrame(RECORDS),
        "arrow": lambda: pa.Table.from_pylist(RECORDS),
    }
    for path in files:
        kinds[path] = lambda path=path: read_documents([path])
    kinds["read with the settings"] = lambda: read_documents(files[0], Settings.parse(settings))
    return kinds


def sample(inputs, settings, count):
    """Each new index takes a while, so a setting meets only some kinds there, always with a file."""
    kinds = random.Random(str(settings)).sample(sorted(inputs), count)
    return {kind: inputs[kind] for kind in (*kinds, min(inputs))}


def as_options(settings):
    options = []
    for name, value in settings.items():
        option = "--" + name.replace("ignore_fields", "ignore_field").replace("_", "-")
        values = value if isinstance(value, list) else [value]
        options += [option] if value is True else [f"{option}={each}" for each in values]
    return options


def command(*arguments):
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def keepers_in(path):
    return {row["id"]: row["duplicate_of"] for row in read_jsonl(path)}


@pytest.mark.parametrize(("setting", "effect"), EFFECTS, ids=lambda each: "+".join(sorted(each)))
def test_each_setting_has_an_effect_here(setting, effect):
    assert {NAMES[name] for name in right(setting)} ^ USUAL == effect
    assert all(("." in name) == ("id_field" in setting) for name in right(setting))


@each_setting
def test_deduplicate(settings, inputs):
    for kind, records in inputs.items():
        assert keepers_of(deduplicate(records(), **settings)) == right(settings), kind
    assert keepers_of(deduplicate(RECORDS, Settings.parse(settings))) == right(settings)


@each_setting
def test_dedup_by_options_assignments_and_a_file(settings, files, tmp_path):
    lines = [f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in settings.items()]
    (config := tmp_path / "settings.toml").write_text("\n".join(lines), "utf-8")
    ways = [as_options(settings), [f"--set={line}" for line in lines], ["--config", config]]
    for number, path in enumerate(files):
        command("dedup", path, "--duplicates", found := tmp_path / "found.jsonl", *ways[number % 3])
        assert keepers_in(found) == right(settings), path


@each_setting
def test_against(settings):
    found = deduplicate([b for _, b in PAIRS], against=[a for a, _ in PAIRS], **settings)
    assert keepers_of(found) == in_given_order(settings)


@each_setting
def test_compare(settings, inputs):
    for kind in ("iterator", min(inputs)):
        records = list(inputs[kind]())
        sides = zip(records[: len(PAIRS)], records[len(PAIRS) :], strict=True)
        found = [compare(first, second, **settings) for first, second in sides]
        assert {p.id: p.keeper.id for p in found if p.duplicate_of} == in_given_order(settings)


@each_setting
def test_evaluate(settings, tmp_path):
    rows = [{"id": a["id"][:-2], "a": a, "b": b, "label": 0} for a, b in PAIRS]
    expected = {name[:-2] for name in right(settings)}
    found = evaluate(rows, thresholds=[0.5], **settings)
    assert {each.name for each in found.wrong_removals} == expected
    path = write_jsonl(tmp_path / "pairs.jsonl", rows)
    [said] = parse_jsonl(command("evaluate", path, "--at=0.5", "--json", *as_options(settings)))
    assert said["wrongly_removed"] == len(expected)


@each_setting
def test_index_regroup_and_submit(settings, inputs, client, index_name):
    for number, (kind, records) in enumerate(sample(inputs, settings, 1).items()):
        index = DedupIndex(client, f"{index_name}-{number}", **settings)
        assert keepers_of(index.add(records())) == right(settings), kind
    remembering = DedupIndex(client, index.name, **fields_in(settings))
    assert keepers_of(remembering.regroup()) == right(settings)
    remembering.delete([document.id for document in index.documents()])
    for side in zip(*PAIRS, strict=True):
        remembering.submit(side)
    assert stored_duplicates(client, index.name) == right(settings)


@each_setting
def test_query_and_check_on_an_index(settings, inputs, files, client, url, index_name, tmp_path):
    where, fields = ("--index", index_name, "--url", url), fields_in(settings)
    firsts = write_jsonl(tmp_path / "firsts.jsonl", [a for a, _ in PAIRS])
    command("index", firsts, *where, *as_options(settings))
    index, expected = DedupIndex(client, index_name, **fields), in_given_order(settings)
    for kind, records in inputs.items():
        found = {
            a.query.id: m.id for a in index.query_many(records()) for m in a.matches if m.duplicate
        }
        assert found == expected, kind
    said = parse_jsonl(command("query", "--file", files[0], "--json", *where, *as_options(fields)))
    assert {a["id"]: m["id"] for a in said for m in a["matches"] if m["duplicate"]} == expected

    in_memory = sources(check(RECORDS, against=RECORDS[: len(PAIRS)], **settings))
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


@each_setting
def test_check(settings, inputs):
    firsts = RECORDS[: len(PAIRS)]
    expected = sources(check(RECORDS, against=firsts, **settings))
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
def test_attach_and_with_groups(settings, client, index_name, source):
    settings = {name: value for name, value in settings.items() if name != "id_field"}
    actions = [{"_id": record["id"], "_source": record} for record in RECORDS]
    source.create(shards=1)
    grouping = DedupIndex(client, f"{index_name}-grouping", **settings)
    helpers.bulk(client, with_groups(actions, grouping, source.name), refresh=True)
    attached = DedupIndex(client, f"{index_name}-attached", **settings)
    source.bulk(actions)  # in their order again
    attach(attached, source.name)
    for index in (grouping, attached):
        found = stored_duplicates(client, index.name).items()
        assert {a.partition("/")[2]: b.partition("/")[2] for a, b in found} == right(settings)


@pytest.mark.parametrize(
    "settings", [{"text_field": "text"}, {"text_field": "draft", "id_field": "serial"}], ids=len
)
def test_strip_and_decontaminate(settings, inputs):
    """They read a text and an id, and have no other setting in common with the rest."""
    field, is_draft = settings["text_field"], "id_field" in settings
    items = [{"id": "item", "question": article("draft", 3)[:80]}]
    for kind, records in inputs.items():
        leaks = decontaminate(records(), against=items, **settings).duplicates
        assert [each.id for each in leaks] == (["draft.a", "draft.b"] if is_draft else ["draft-a"])
        stripped = strip(records(), min_documents=2, **settings).records
        changed = {
            name for a, b in zip(stripped, RECORDS, strict=True) for name in a if a[name] != b[name]
        }
        assert changed == {field}, kind
