"""The verdict on pairs of questions, kind by kind."""

import pytest

from es_dedup import compare, deduplicate

APPLES = "小明买了3千克苹果和5千克梨，每千克苹果6元，小明买苹果用了多少元？"
RIVER = "下列城市中位于长江沿岸的是（  ）"
CITIES = ["武汉", "西安", "兰州", "济南"]


def record(question, subject):
    return {"subject": subject, **({"text": question} if isinstance(question, str) else question)}


def verdict(first, second, subject="数学", **settings):
    """The verdict of `compare`, which a whole run must agree with."""
    records = record(first, subject), record(second, subject)
    found = compare(*records, method="questions", **settings).verdict
    result = deduplicate(records, method="questions", **settings)
    assert bool(result.duplicates) == found.duplicate
    return found


def choice(stem, options, **more):
    return {"text": stem, "options": options, **more}


@pytest.mark.parametrize(
    ("first", "second", "reason"),
    [
        ("已知x²+y³=10，求x", "已知x<sup>2</sup>+y<sup>3</sup>=10，求x", "exact"),
        ("已知x²+y³=10，求x", r"已知$${{x}^{2}}+y^3=10$$，求\(x\)", "exact"),
        ("数列满足aₙ₊₁=2aₙ，求a₅", "数列满足$a_{n+1}=2a_n$，求a<sub>5</sub>", "form"),
        ("计算2^(n+1)-2^10的值", "计算$2^{n+1}-2^{10}$的值", "exact"),
        ("求(x+1)/2≥√3的解集", r"求$\dfrac{x+1}{2} \geqslant \sqrt3$的解集", "form"),
        (r"计算$\frac12\times\left(3+4\right)$", "计算1/2×(3+4)", "form"),
        (r"一根绳长$2\frac{1}{2}$米，剪去一半，还剩几米", "一根绳长2½米，剪去1/2，还剩几米", "same_value"),
        (r"在$\triangle ABC$中，$\angle A=30^{\circ}$，求$\sin A$", "在△ABC中，∠A=30°，求sinA", "form"),
        (r"集合$A=\{1,2\}$有几个子集", "集合A={1，2}有几个子集", "form"),
        ("若a&lt;b，比较a+1与b+1", r"若$a \lt b$，比较a+1与b+1", "exact"),
        ("一件衣服降价20%后是80元，原价多少元", "一件衣服降价百分之二十后是八十元，原价多少元", "same_value"),
        ("某市有35000人，每人捐2.5元，共捐多少元", "某市有三万五千人，每人捐2.50元，共捐多少元", "same_value"),
        ("Solve for x: 2x + 3 = 7.", "4) Solve for $x$: $2x+3=7$ [2 marks]", "exact"),
        ("解方程：2x+3=7", "【例1】解方程：2x＋3＝7（3分）", "exact"),
        ("气温从-3度上升5度是多少", "气温从负3度上升5度是多少", "exact"),
        ("面积是12平方米的正方形边长是多少", "面积是12m²的正方形边长是多少", "synonym"),
        (APPLES, APPLES + "（注意写过程）", "stop_word"),
        (APPLES, "（多选题）" + APPLES, "exact"),
        ("若方程x²+2x+a=0没有实数根，求a的范围", "若方程x²+2x+a=0无实数根，求a的范围", "synonym"),
        ("What is the largest prime factor of 2020?", "What is the maximum prime factor of 2020?", "synonym"),
        ("三加五等于几", "3+5=?", "synonym"),
        ("Tom has twenty-one apples and eats one third of them. How many are left?", "Tom has $21$ apples and eats $\\frac{1}{3}$ of them. How many are left?", "same_value"),
        ("Tom has 21 apples and eats 7. How many apples has Tom now?", "Q3. Jack has 21 pears and eats 7. How many pears has Jack now? (2 marks)", "renamed"),
        ("Find the perimeter of a square of side 4 cm.", "Calculate the primeter of a square of side 4 centimetres", "spelling"),
        (APPLES, APPLES.replace("小明", "王老师").replace("苹果", "香蕉"), "renamed"),
        (APPLES, "(2019·北京期末)12、（本题满分8分）" + APPLES + "（5分）", "exact"),
        (APPLES, "小明買了３千克蘋果和５千克梨，每千克蘋果６元，\n小明買蘋果\u200b用了多少元？\ufffd", "exact"),
        ("一个长方形长4厘米，宽3厘米，周长是多少厘米？", "已知长方形的长是4cm，宽为3cm，那么它的周长是____。", "synonym"),
        ('如图，求角1。<img src="a.png">', "<p>如图，求角1。<IMG width=80 src='a.png' /></p>", "exact"),
        ('如图，求角1。<img src="a.png">', "如图，求角1。![图](a.png)", "exact"),
    ],
)  # fmt: skip
def test_copies_in_mathematics(first, second, reason):
    found = verdict(first, second)
    assert found.duplicate, found
    assert found.reason == reason or {found.reason, reason} == {"exact", "form"}


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("计算x^{2y}的值，其中x=2，y=3", "计算x^{2}y的值，其中x=2，y=3"),
        ("计算2<sup>3</sup>4的值", "计算2<sup>34</sup>的值"),
        (r"化简$\frac{1}{x+1}$", r"化简$\frac{1}{x}+1$"),
        (r"化简$\frac{1}{2x}$", r"化简$\frac{1}{2}x$"),
        (r"化简$\sqrt{x+1}$", r"化简$\sqrt{x}+1$"),
        (r"化简$\sqrt[3]{8}$", r"化简$3\sqrt{8}$"),
        (r"化简$a\div\frac{b}{c}$", r"化简$a\div b/c$"),
        (r"计算$(\frac{2}{3})^2$", r"计算$\frac{2}{3^2}$"),
        (r"计算$(\frac{2}{3})^2$", "计算2/3^2"),
        (r"把$0.\dot{3}$化成分数", "把0.3化成分数"),
        (r"求$\vec a\cdot\vec b$", r"求$\vec a\times\vec b$"),
        (r"求$\unknown{1}{23}$", r"求$\unknown{12}{3}$"),
        ("计算(-2)²的值", "计算-2²的值"),
        ("计算|-5|+3的值", "计算-5+3的值"),
        ("计算5!的末位数字", "计算5的末位数字"),
        ("已知f(x)=2x，求f'(1)", "已知f(x)=2x，求f(1)"),
        ("求点(1,-2)到原点的距离", "求点(1-2)到原点的距离"),
        ("气温是-5℃，上升3℃后是多少", "气温是5℃，上升3℃后是多少"),
        ("解方程x=-3+y", "解方程x-3+y"),
        ("比5多它的1/2的数是多少", "比5多1/2的数是多少"),
        ("两个书架各有20本书，一共有多少本书", "两个书架各有20本书，一个有多少本书"),
        ("谁的成绩比90分高：小红(85分)", "谁的成绩比90分高：小红(95分)"),
        ("求100，200的最大公因数", "求100200的最大公因数"),
        ("找规律：2，4，__，8，10", "找规律：2，4，8，__，10"),
        ("求x与y的平方差", "求x与y平方的差"),
        ("把50%化成小数", "把1/2化成小数"),
        ("3.50有几个有效数字", "3.5有几个有效数字"),
        ("30000读作什么", "三万读作什么"),
        ("一条路长3千米，修了一半，还剩多少米", "一条路长3000米，修了一半，还剩多少米"),
        ("12除以3的商加上5是多少", "12除3的商加上5是多少"),
        ("产量是20吨，增加了3倍后是多少吨", "产量是20吨，增加到3倍后是多少吨"),
        ("绳长8米，剪去1/4，还剩多少米", "绳长8米，剪去1/4米，还剩多少米"),
        ("要运30吨，已运2次，每次5吨，还要运几次", "要运30吨，已运2次，每次5吨，要运几次"),
        ("掷3枚硬币，求恰好有1枚正面的概率", "掷3枚硬币，求有1枚正面的概率"),
        ("三角形两边是3和4，第三边可能是多少", "三角形两边是3和4，第三边是多少"),
        ("盒里有二十几个球，3个一组正好分完，有多少个", "盒里有二十个球，3个一组正好分完，有多少个"),
        ("院子里有8只鸡，一共有多少条腿？", "院子里有8只兔，一共有多少条腿？"),
        (APPLES, APPLES.replace("买苹果", "买梨")),
        (APPLES, APPLES.replace("小明买苹果", "小红买苹果")),
        ("小明比小红多5本书，小红有8本，小明有几本", "小红比小明多5本书，小红有8本，小明有几本"),
        ("小明(90分)比小红(85分)高几分", "小明(80分)比小红(85分)高几分"),
        ("3.5米长的绳子剪成5段，每段多长", "4.5米长的绳子剪成5段，每段多长"),
        ("3、4、5能组成几个三位数", "2、4、5能组成几个三位数"),
        ("(2)×5+7等于多少", "(3)×5+7等于多少"),
        ("A:5人 B:3人 C:2人，A组比B组多几人？", "A:3人 B:5人 C:2人，A组比B组多几人？"),
        ("Round 3456 to the nearest ten.", "Round 3456 to the nearest tenth."),
        ("Is the graph of y=x^2 symmetric about the axis?", "Is the graph of y=x^2 asymmetric about the axis?"),
        ('求面积<img src="blank.gif" data-src="1.png">', '求面积<img src="blank.gif" data-src="2.png">'),
        ('求面积<svg><circle r="3"/></svg>', '求面积<svg><circle r="4"/></svg>'),
        ('如图，求阴影部分的面积。<img src="a.png">', "如图，求阴影部分的面积。"),
    ],
)  # fmt: skip
def test_other_problems_are_kept(first, second):
    assert not verdict(first, second).duplicate
    assert not verdict(second, first).duplicate


@pytest.mark.parametrize(
    ("subject", "first", "second", "duplicate"),
    [
        ("化学", "写出H₂SO₄与Fe³⁺反应的现象", "写出H<sub>2</sub>SO<sub>4</sub>与Fe<sup>3+</sup>反应的现象", True),
        ("化学", "写出H₂O分解的方程式", "写出H2O分解的方程式", True),
        ("生物", "基因型为Aabb的个体能产生几种配子", "基因型为aabb的个体能产生几种配子", False),
        ("物理", "用刻度尺量得长度为2.50cm，求分度值", "用刻度尺量得长度为2.5cm，求分度值", False),
        ("历史", "1953~1957年我国实行了什么计划", "1953—1957年中国实行了什么计划？", True),
        ("历史", "李明是哪个朝代的人物，有何贡献", "王华是哪个朝代的人物，有何贡献", False),
        ("语文", "下列作品的作者是鲁迅的是", "以下作品的作者是鲁迅的是（  ）", True),
        ("语文", "给句子加标点：下雨天，留客天", "给句子加标点：下雨，天留客天", False),
        ("语文", "解释<u>学</u>而时习之的意思", "解释学而时<u>习</u>之的意思", False),
        ("英语", "He ___ a teacher since 2010.", "He is a ___ teacher since 2010.", False),
        ("English", choice("Choose: ___ hour", ["a", "the"]), choice("Choose: ___ hour", ["an", "the"]), False),
        ("Biology", "Which of the following is not correct about cells?", "which of these is incorrect about cells", True),
        ("history", "Кто основал Москву в 1147 году?", "Кто основал  Москву в 1147 году", True),
        ("history", "Кто основал Москву?", "Кто основал Казань?", False),
        ("", "ประเทศไทยมีกี่จังหวัด", "ประเทศไทยมีกี่จังหวัด?", True),
    ],
)  # fmt: skip
def test_other_subjects(subject, first, second, duplicate):
    assert verdict(first, second, subject).duplicate == duplicate


@pytest.mark.parametrize(
    ("subject", "settings", "duplicate"),
    [
        ("初中数学", {}, True),
        ("數學", {}, True),
        ("Grade 7 Maths", {}, True),
        (None, {}, False),
        ("aftermath", {}, False),
        ("物理", {}, False),
        ("物理", {"mathematics": ["physics"]}, True),
        ("Logic", {"mathematics": ["logic"]}, True),
        ("数学", {"mathematics": []}, False),
    ],
)
def test_which_subjects_are_mathematics(subject, settings, duplicate):
    renamed = APPLES.replace("小明", "小红")
    assert verdict(APPLES, renamed, subject, questions=settings).duplicate == duplicate


def test_the_published_rule_looks_only_at_numbers():
    published = {"mathematics_rule": "numbers"}
    assert verdict(APPLES, APPLES.replace("用了", "省了"), questions=published).duplicate
    assert verdict(APPLES, APPLES.replace("6", "7"), questions=published).variant


@pytest.mark.parametrize(
    "copy",
    [
        RIVER + "A. 兰州 B. 济南 C. 武汉 D. 西安",
        RIVER + "\nA．兰州\nB．济南\nC．武汉\nD．西安",
        RIVER + "A兰州B济南C武汉D西安",
        RIVER + "(A)兰州 (B)济南 (C)武汉 (D)西安",
        RIVER + "A、兰州　B、济南　C、武汉　D、西安",
        choice(RIVER, ["A. 兰州", "B. 济南", "C. 武汉", "D. 西安"]),
        choice(RIVER, ["兰州", "济南", "武汉", "西安", None, ""]),
        choice(RIVER, {"B": "济南", "A": "兰州", "C": "武汉", "D": "西安"}),
        choice(RIVER, [{"label": a, "text": b} for a, b in zip("ABCD", ["兰州", "济南", "武汉", "西安"], strict=True)]),
        choice(RIVER, "A.兰州 B.济南 C.武汉 D.西安"),
        choice(RIVER, "兰州\n济南\n武汉\n西安"),
        choice(RIVER, "兰州|济南|武汉|西安"),
        choice(RIVER, '["兰州", "济南", "武汉", "西安"]'),
    ],
)  # fmt: skip
def test_options_in_any_form_and_order(copy):
    first = choice(RIVER, CITIES, answer="A")
    found = verdict(first, {**record(copy, "地理"), "answer": "C"}, "地理")
    assert found.reason == "option_order"
    assert "answers_differ" not in found.details


def test_options_in_columns():
    rows = [
        {"text": RIVER, **dict(zip("abcd", cities, strict=True))}
        for cities in (CITIES, CITIES[::-1], [*CITIES[:3], "南京"])
    ]
    result = deduplicate(rows, method="questions", options_field="a,b,c,d")
    assert result.kept == [rows[0], rows[2]]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (CITIES, CITIES[:3]),
        (CITIES, [*CITIES[:3], "南京"]),
        (["武汉", "南京", "西安", "A和B都是"], ["武汉", "西安", "南京", "A和B都是"]),
        (["武汉", "武汉", "西安"], ["武汉", "西安", "西安"]),
        ([12, 3], [1, 23]),
        (list(range(99)), list(range(100))),
    ],
)
def test_other_options_are_kept(first, second):
    assert not verdict(choice(RIVER, first), choice(RIVER, second), "地理").duplicate


def test_options_that_were_pictures_prove_nothing():
    stem = "下列四幅图中，能正确表示地球自转方向的是"
    assert verdict(stem + "（ ）ABCD", stem + "(  )ABCD", "地理").reason == "missing_picture"


def test_the_differences_name_their_rules():
    found = verdict(APPLES, APPLES.replace("3", "三").replace("6", "8"))
    assert (found.reason, found.variant) == ("numbers", True)
    assert [(d["rule"], d["text"], d["keeper"], d["harmless"]) for d in found.details["differences"]] == [
        ("numbers", "8", "6", False),
        ("same_value", "三", "3", True),
    ]  # fmt: skip
    assert found.details["differences"][0]["after"].endswith("苹果")


@pytest.mark.parametrize(
    ("answer", "other", "flagged"),
    [("18", "十八", False), ("18", 18.0, False), ("18", None, False), ("18", "20", True)],
)
def test_answers_that_disagree_are_flagged(answer, other, flagged):
    found = verdict({"text": APPLES, "answer": answer}, {"text": APPLES, "answer": other})
    assert found.duplicate
    assert found.details.get("answers_differ", False) == flagged


def test_one_letter_for_two_options_is_flagged():
    found = verdict(choice(RIVER, CITIES, answer="A"), choice(RIVER, CITIES[::-1], answer="A"))
    assert found.details["answers_differ"]


def test_a_threshold_of_one_removes_only_equal_questions():
    assert verdict(APPLES, f"<p>1. {APPLES}</p>", threshold=1).duplicate
    assert not verdict(APPLES, APPLES.replace("小明", "小红"), threshold=1).duplicate
