"""The aligner pairs only equal units, each once, wherever they have moved."""

import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from es_dedup.judging import alignment
from es_dedup.judging.alignment import align_items
from es_dedup.judging.gaps import Alignment
from es_dedup.judging.units import Units
from tests.corpus import article

ITEMS = st.lists(st.integers(0, 5), max_size=60)


@given(ITEMS, ITEMS, st.sampled_from([0, 2, 8]))
def test_blocks_are_equal_and_do_not_overlap(a, b, shortest):
    blocks = align_items(a, b, shortest)
    assert all(size and a[i : i + size] == b[j : j + size] for i, j, size in blocks)
    own = [at for i, _, size in blocks for at in range(i, i + size)]
    other = [at for _, j, size in blocks for at in range(j, j + size)]
    assert own == sorted(set(own))
    assert len(other) == len(set(other))


@given(ITEMS, st.sampled_from([0, 8]))
def test_a_copy_is_one_block(items, shortest):
    assert align_items(items, items, shortest) == [(0, 0, len(items))] * bool(items)


@pytest.mark.parametrize("seed", range(10))
def test_moved_paragraphs_leave_only_the_changed_word_unpaired(seed):
    rng, paragraphs = random.Random(seed), article(seed, 9).split("\n")
    moved = rng.sample(paragraphs, len(paragraphs))
    moved[4] = f"{moved[4][:20]}zebra{moved[4][20:]}"
    own = Units("<p>" + "</p><p>".join(moved) + "</p>")
    gaps = [
        gap for gap in Alignment(own, Units("\n".join(paragraphs))).gaps() if gap.start < gap.end
    ]
    assert [own.given[slice(*own.place(own.span(*gap[:2])))] for gap in gaps] == ["zebra"]


@given(st.text("aB1.,<p>&;é́ ｘ中國\n-"))
def test_each_unit_has_its_place_in_the_given_text(text):
    units = Units(text)
    places = [units.place(units.span(n, n + 1)) for n in range(len(units))]
    assert places == sorted(places)
    assert all(0 <= start < end <= len(text) for start, end in places)


@pytest.mark.parametrize("seed", range(20))
def test_an_excerpt_of_a_book_is_aligned_as_if_all_of_it_were_read(monkeypatch, seed):
    rng = np.random.default_rng(seed)
    book = rng.integers(1, 3000, 60_000).astype(np.uint32)
    starts = [*rng.integers(0, 59_000, 3), 0, 59_700][seed % 3 :]
    excerpt = np.concatenate([book[start : start + 300] for start in starts])
    excerpt[rng.integers(0, len(excerpt), 12)] = 5000
    pauses = np.zeros(len(book) + 1, np.int32)
    assert len(alignment._places_near(excerpt, book)) < len(book) / 5
    blocks = alignment.align(excerpt, book, pauses, pauses)
    monkeypatch.setattr(alignment, "_BOOK_UNITS", len(book))
    assert len(blocks) > 10 and blocks == alignment.align(excerpt, book, pauses, pauses)
