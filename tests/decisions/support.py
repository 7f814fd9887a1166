"""Documents whose verdicts are known, for people to overrule."""

LIBRARY = "市图书馆东馆下周一起试行夜间开放，自习区和报刊阅览室延长到晚上10点。读者凭借书证即可入馆，不必提前预约。馆方表示，试行期间将根据人流情况调整座位数量。"
LAKE = "连日降雨使白鹭湖水位明显上涨，环湖步道的部分路段被水淹没。公园管理处已经封闭南岸入口，并安排人员沿途巡查。管理处提醒游客不要翻越围栏。"
BEES = "北山村的蜂农今年改用了带温度传感器的蜂箱，在手机上就能查看蜂群的状况。过去每天要开箱检查，既费力又惊扰蜜蜂。"
EDITED, LATER = LIBRARY.replace("根据", "按照"), LIBRARY.replace("10", "11")
TEXTS = {
    "library": LIBRARY,
    "edited": EDITED,
    "edited-copy": EDITED,
    "variant": LATER,
    "variant-copy": f"{LATER}（来源：晨报）",
    "lake": LAKE,
    "lake-copy": LAKE,
    "blank": "",
}
RECORDS = [{"id": name, "text": text} for name, text in TEXTS.items()]
USUAL = {
    "edited": "library",
    "edited-copy": "library",
    "variant-copy": "variant",
    "lake-copy": "lake",
}


def keep(name, other=None):
    return {"id": name, "decision": "keep", "duplicate_of": other}


def remove(name, keeper):
    return {"id": name, "decision": "duplicate", "duplicate_of": keeper}


def replace(name, other):
    return {"id": name, "decision": "replace", "duplicate_of": other}


def undo(name):
    return {"id": name, "decision": "undo"}


def usual(**changes):
    """Each duplicate's keeper, but for these. None is a document that is kept."""
    changed = {name.replace("_", "-"): keeper for name, keeper in changes.items()}
    return {name: keeper for name, keeper in (USUAL | changed).items() if keeper}


# Decisions, and what they must lead to wherever they are applied.
CASES = {
    "kept, with a copy": ([keep("edited")], usual(edited=None, edited_copy="edited")),
    "an equal text kept": ([keep("lake-copy", "lake")], usual(lake_copy=None)),
    "a variant goes with its copy": (
        [remove("variant", "library")],
        usual(variant="library", variant_copy="library"),
    ),
    "confirmed": ([remove("edited", "library"), keep("variant", "library")], USUAL),
    "the later one preferred": (
        [remove("library", "edited")],
        usual(library="edited", edited=None, edited_copy="edited"),
    ),
    "the first replaced": (
        [replace("edited", "library")],
        usual(library="edited", edited=None, edited_copy="edited"),
    ),
    "the first replaced by a variant, which takes its copies": (
        [replace("variant", "library")],
        usual(library="variant", edited="variant", edited_copy="variant"),
    ),
    "the first replaced, in two rows": (
        [keep("lake-copy", "lake"), remove("lake", "lake-copy")],
        usual(lake="lake-copy", lake_copy=None),
    ),
    "keeping both beats removing the first": (
        [keep("variant", "library"), remove("library", "lake")],
        USUAL,
    ),
    "keeping one beats replacing it": ([keep("library"), replace("variant", "library")], USUAL),
    "what replaces another is kept": (
        [replace("variant", "library"), replace("lake", "variant")],
        usual(library="variant", edited="variant", edited_copy="variant"),
    ),
    "keeping both beats the method": (
        [keep("blank", "lake-copy")],
        usual(lake_copy=None),
    ),
    "unrelated, to a duplicate": (
        [remove("variant", "lake-copy")],
        usual(variant="lake", variant_copy="lake"),
    ),
    "a chain": (
        [remove("blank", "variant"), remove("variant", "lake")],
        usual(blank="lake", variant="lake", variant_copy="lake"),
    ),
}
BAD = {
    "decision 2: there is no document 'nobody'": [keep("edited"), keep("nobody")],
    "decision 1: there is no document 'nobody'": [remove("lake", "nobody")],
    "decision 1; decision 2: .* cycle": [remove("lake", "library"), remove("library", "lake")],
    "decision 1: a duplicate of itself": [remove("lake", "lake")],
    "decision 2: .*'lake' conflicts .* decision 1": [keep("lake"), remove("lake", "library")],
    "decision 2: .*'blank' conflicts": [remove("blank", "lake"), remove("blank", "library")],
    "decision 1: .* Fill in duplicate_of": [remove("lake", "")],
    "decision 1: 'lake' replaces what": [replace("lake", "")],
    "decision 1: 'lake' cannot replace itself": [replace("lake", "lake")],
    "decision 1: the decision 'yes' is not": [{"id": "lake", "decision": "yes"}],
    "decision 1: no column 'decision'": [{"id": "lake", "verdict": "keep"}],
}
