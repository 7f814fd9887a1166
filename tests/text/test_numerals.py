import random
from fractions import Fraction

import pytest

from es_dedup.text.numerals import NUMERAL, numbers


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("三小时走了十二里", "3 12"),
        ("一百零五，一百五，两万五，一万零五十", "105 150 25000 10050"),
        (
            "三亿五千万，3.5万，三点五万，2万亿，5千万",
            "350000000 35000 35000 2000000000000 50000000",
        ),
        ("壹佰贰拾伍元", "125"),
        ("二〇一八年三四月", "2018 3 4"),
        ("三千米，3千克，五千人", "3 3 5000"),
        ("三点一四，三点五十分", "157/50 3 50"),
        ("三分之一，1/3，一半，0.50，百分之五十，50%", "1/3 1/3 1/2 1/2 1/2 1/2"),
        ("二又二分之一，2(1/2)，2 1/2，2又1/2", "5/2 5/2 5/2 5/2"),
        ("千分之三，3‰，百分之0.3", "3/1000 3/1000 3/1000"),
        ("2/4，四分之二，007，1/0", "2/4 2/4 007 1/0"),
        ("1,234,567 and 1,23", "1234567 1 23"),
        ("Twenty-one, two hundred and five, a thousand", "21 205 1000"),
        ("one million two hundred thousand, 1.2 million", "1200000 1200000"),
        ("two thirds, a quarter, half, two and a half", "2/3 1/4 1/2 5/2"),
        ("three point one four, five percent, 5 per cent", "157/50 1/20 1/20"),
        ("the third, the 3rd, the twenty-first", "3th 3th 21th"),
        ("two and three", "2 3"),
        ("someone often attends a tent, 大陆的队伍收拾百货", ""),
    ],
)
def test_values(text, values):
    assert numbers(text) == values.split()


def test_decimals_have_the_value_of_their_fraction():
    rng = random.Random(0)
    decimals = [
        f"{rng.randrange(30)}.{rng.randrange(1000):03}"[: rng.randint(4, 6)] for _ in range(500)
    ]
    assert numbers("，".join(decimals)) == [str(Fraction(each)) for each in decimals]


def in_chinese(number):
    for size, name in ((10**8, "亿"), (10**4, "万"), (1000, "千"), (100, "百"), (10, "十")):
        if number >= size:
            high, low = divmod(number, size)
            gap = "零" if 0 < low < size // 10 else ""
            return in_chinese(high) + name + gap + (in_chinese(low) if low else "")
    return "零一二三四五六七八九"[number]


def test_every_chinese_integer_reads_back():
    rng = random.Random(1)
    for _ in range(3000):
        number = int("".join(rng.choices("0000123456789", k=rng.randint(1, 12))))
        assert numbers(in_chinese(number)) == [str(number)]


def test_any_run_of_numeral_pieces_has_values():
    rng = random.Random(2)
    pieces = [*"零〇一二两五伍陆十拾百千万亿点又半米0019./,%‰() -", "分之", "分之", "th", "K", "ſ"]
    words = "a an and one twenty first third thirds half halves hundred million point percent zero"
    pieces += [f"{word} " for word in words.split()]
    for _ in range(20_000):
        text = "".join(rng.choices(pieces, k=rng.randint(1, 9)))
        assert "".join(NUMERAL.split(text)) == text
        assert all(value[0].isdigit() for value in numbers(text)), text


@pytest.mark.parametrize("piece", ["9", "九", "十", "1,000", "1/", "one ", "一万", "1."])
def test_long_runs_are_read(piece):
    assert numbers(piece * 20_000)
