"""Templates, reference lists and quotations."""

import pytest

from es_dedup import Checker, check
from tests.corpus import article
from tests.passages.test_check import ENGLISH, found

FIRST, SECOND, THIRD = ENGLISH.replace(". ", ".|").split("|")
TASK = "Assignment 2. In three hundred words, explain whether the town should replace its ferry with a bridge."
OWN = "Small boats matter more to remote places than their passenger numbers suggest."
LISTS = [
    "References\nHale, R. and Okoro, B. (2017). Tidal flow around timber piers in sheltered\n"
    "harbours. Journal of Coastal Works, 41(2), 113-129.\n"
    "Lindqvist, S. (2020). The economics of small island ferry services. Oxbridge: Quay Press.",
    "参考文献：\n[1] 何立群, 欧阳明. 避风港内木桩码头周围的潮流[J]. 海岸工程研究, 2017, 41(2): 113-129.\n"
    "[2] 林思远. 北欧小岛渡轮的经济学[M]. 青岛: 码头出版社, 2020.",
]


def apart(checked):
    return [(p.reason, checked.text[p.start : p.end]) for p in checked.not_counted]


def test_a_templates_words_count_for_nothing():
    essays = [
        {"id": str(n), "text": f"{TASK}\n\n{answer}"}
        for n, answer in enumerate([OWN, FIRST, FIRST])
    ]
    assert all(each.passages for each in check(essays, against=essays))
    results = check(essays, against=essays, template=TASK)
    assert [each.copied for each in results] == [0, 1, 1]
    assert found(results[1]) == [("2", FIRST, FIRST)]
    assert [apart(each) for each in results] == [[("template", TASK)]] * 3


def test_short_answers_in_a_form_count_together():
    questions = [
        "一、实验目的：",
        "二、实验中使用了哪些仪器：",
        "三、误差的主要来源是什么：",
        "四、你的结论：",
    ]

    def filled(seed):
        answers = [line[:16] for line in article(seed).split("\n")]
        return "\n".join(q + a for q, a in zip(questions, answers, strict=True))

    checker = Checker(against=[filled(1)], template="\n".join(questions))
    assert [each.copied for each in checker.check_many([filled(1), filled(2)])] == [1, 0]


def test_a_copied_answer_that_echoes_the_task_stays_one_passage():
    answer = f"{FIRST} So the town should replace its ferry, I think. {SECOND}"
    checked = Checker(against=[answer], template=TASK).check(f"{TASK}\n{answer}")
    assert found(checked) == [("0", answer, answer)]


@pytest.mark.parametrize("listed", LISTS)
def test_a_shared_reference_list_is_shown_apart(listed):
    checker = Checker(against=[f"{ENGLISH}\n\n{listed}"])
    for body, copied in ((OWN, []), (f"{OWN} {THIRD}", [("0", THIRD, THIRD)])):
        checked = checker.check(f"{body}\n\n{listed}")
        assert (found(checked), apart(checked)) == (copied, [("references", listed)])


@pytest.mark.parametrize("before", ["References", *LISTS])
@pytest.mark.parametrize("prose", [f"In 2019 {ENGLISH}", f"2019年{article(1, 1)}", ENGLISH])
def test_a_heading_hides_no_prose(before, prose):
    assert found(Checker(against=[prose]).check(f"{OWN}\n{before}\n{prose}")) == [
        ("0", prose, prose)
    ]


@pytest.mark.parametrize(
    "form, is_quoted",
    [
        ("As one report put it, “{}” (Coast Times).", True),
        ('As one report put it, "{}" (Coast Times).', True),
        ("As one report put it, ‘{}’ (Coast Times).", True),
        ("报道称：「{}」", True),
        ("One report:\n> {}\nI doubt it.", True),
        ('It is "odd". {} That is "odder".', False),
        ('A 12" pipe. {} A 6" one.', False),
        ("An open “mark.\n\n{}\n\nA closing” one.", False),
    ],
)
def test_a_quotation_is_marked_and_counted(form, is_quoted):
    checked = Checker(against=[ENGLISH]).check(form.format(SECOND))
    assert [(p.source_text, p.quoted) for p in checked.passages] == [(SECOND, is_quoted)]


def test_the_words_around_quotations_are_the_writers_own():
    checked = Checker(against=[ENGLISH]).check(
        f"“{FIRST}” It gets worse: “{SECOND}” I agree. {THIRD}"
    )
    assert found(checked) == [("0", each, each) for each in (FIRST, SECOND, THIRD)]
    assert [each.quoted for each in checked.passages] == [True, True, False]


def test_a_quotation_that_was_copied_with_its_marks_is_no_quotation():
    story = f"{FIRST} “{SECOND}” she said. {THIRD}"
    [passage] = Checker(against=[story]).check(f"{OWN} {story}").passages
    assert (passage.source_text, passage.quoted) == (story, False)
