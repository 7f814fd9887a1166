"""The five steps, put together."""

import json
import re
import struct
from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal

import mmh3
import numpy as np
from pydantic import Field

from es_dedup.documents import Document, value_at
from es_dedup.judging import lexicons, typography
from es_dedup.judging.lexicons import longest_of
from es_dedup.methods.base import Method, Options, Pairs, Retrieval, Signed, Verdict
from es_dedup.methods.questions.cleaning import END, Cleaner
from es_dedup.methods.questions.differences import HARMFUL, HARMLESS, MOST_EDITS, Difference
from es_dedup.methods.questions.labels import without_answers, without_labels
from es_dedup.methods.questions.question import Question, with_options
from es_dedup.methods.questions.signing import Signer
from es_dedup.methods.questions.stories import as_one_exercise
from es_dedup.methods.questions.tables import read_mapping, read_rows, sets_of
from es_dedup.methods.questions.tokens import Strictness, Vocabulary
from es_dedup.methods.questions.verdict import Judge, likeness
from es_dedup.support.caching import TextCache
from es_dedup.text.simhash import hamming

_KEYS_VERSION = 1  # raise it when a change to the code moves the golden keys
_PAYLOAD = struct.Struct("<3Q")  # a `Signature`
_DUPLICATE = frozenset(["exact", "same_numbers", *HARMLESS])
_FEW_EDITS = 25  # a short question may be respelled from end to end: 三加五等于几, 3+5=?
_VARIANTS_JUDGED = 3
_MOST_SHOWN = 50  # differences


class QuestionOptions(Options):
    nearest: Annotated[int, Field(ge=1, le=1000)] = 10  # K
    distance: Annotated[int, Field(ge=0, le=8)] = 2  # between simhashes that are sure to meet
    number_weight: Annotated[int, Field(ge=1, le=255)] = 16  # a word weighs 13 at most
    mathematics: list[str] = ["mathematics"]  # noqa: RUF012
    mathematics_rule: Literal["problem", "numbers"] = "problem"  # `numbers` is the patent's

    # Files that extend our tables.
    mappings: list[Path] = []  # noqa: RUF012
    stop_words: list[Path] = []  # noqa: RUF012
    synonyms: list[Path] = []  # noqa: RUF012
    names: list[Path] = []  # noqa: RUF012


class Questions(Method[QuestionOptions]):
    options_type = QuestionOptions
    default_threshold = 0.7
    default_keep = "priority"

    def __init__(self, threshold: float, options: QuestionOptions) -> None:
        super().__init__(threshold, options)
        self.retrieval = {
            "signatures": Retrieval(common=16, candidates=options.nearest),
            "bands": Retrieval(common=24, candidates=options.nearest),
        }
        self._mapping = read_mapping(options.mappings)
        self._cleaner = cleaner = Cleaner(self._mapping)
        stop_words = read_rows("stop_words.txt", options.stop_words, cleaner.words, least=1)
        synonyms = read_rows(
            "synonyms.txt",
            options.synonyms,
            cleaner.words,
            least=2,
            shared=lexicons.rows("synonyms", "all"),
        )
        names = read_rows("names.txt", options.names, cleaner.words, least=2)
        self._vocabulary = cache(lambda level: Vocabulary(level, stop_words, synonyms, names))
        self._stop_words = sorted({word for row in stop_words for word in row.entries})
        self._signer = Signer(self._stop_words, options.number_weight, options.distance)
        self._questions, self._answers = TextCache(self._read), TextCache(cleaner.words)

        self._subjects = sets_of(read_rows("subjects.txt", [], cleaner.words, least=1))
        self._subject_name = re.compile(longest_of(self._subjects))
        self._mathematics = set().union(*map(self._subjects_in, options.mathematics))
        self._strictness = lru_cache(1024)(self._strictness_of)

    def key_settings(self) -> dict[str, Any]:
        # Synonyms, names and subjects are read only by the verdict, so they may change.
        return {
            "keys": _KEYS_VERSION,
            "distance": self.options.distance,
            "number_weight": self.options.number_weight,
            "mappings": _fingerprint(sorted(self._mapping.items())),
            "stop_words": _fingerprint(self._stop_words),
        }

    def text_of(self, document: Document) -> str:
        return with_options(document)

    def sign(self, documents: Sequence[Document]) -> Signed:
        cleaned = self._cleaner.questions([document.text for document in documents])
        keys, signature = self._signer.sign(cleaned)
        values = np.stack(signature, axis=1).astype("<u8")
        # A question with labels or a typed answer also gets the keys that it has without.
        if (stripped := without_answers(without_labels(cleaned))) != cleaned:
            pairs = enumerate(zip(cleaned.split(END), stripped.split(END), strict=True))
            bare = {number: text for number, (whole, text) in pairs if text != whole}
            more, signature = self._signer.sign(END.join([*bare.values(), ""]))
            keys = {field: own.extended(list(bare), more[field]) for field, own in keys.items()}
            values[list(bare)] = np.stack(signature, axis=1)
        payloads = values.view(f"V{_PAYLOAD.size}").ravel()
        for document, payload in zip(documents, payloads.tolist(), strict=True):
            document.payload = payload
        return keys

    def prepare(self, documents: Sequence[Document]) -> None:
        self._questions.fill(document.text for document in documents)
        self._answers.fill(map(_answer, documents))

    def shortlist(self, document: Document, keepers: Sequence[Document]) -> Sequence[Document]:
        """The K nearest by simhash. Equal hashes, then equal numbers, come before all others."""
        if len(keepers) == 1:
            return keepers
        digest, numbers, simhash = _PAYLOAD.unpack(document.payload)

        def distance(keeper: Document) -> tuple[bool, bool, int]:
            other_digest, other_numbers, other = _PAYLOAD.unpack(keeper.payload)
            return other_digest != digest, other_numbers != numbers, hamming(simhash, other)

        ranked = sorted((distance(keeper), number) for number, keeper in enumerate(keepers))
        # Those with other numbers are variants at best, of which only one is reported.
        most = sum(not other_numbers for (_, other_numbers, _), _ in ranked) + _VARIANTS_JUDGED
        return [keepers[number] for _, number in ranked[: min(most, self.options.nearest)]]

    def judge(self, document: Document, keeper: Document) -> Verdict:
        reason, score = "exact", 1.0
        if document.text != keeper.text:
            reason, score = self._decide(document, keeper)
        duplicate = reason in _DUPLICATE
        variant = reason in HARMFUL and score >= self.threshold
        details = self._explain(document, keeper, duplicate=True) if duplicate else {}
        return Verdict(score, duplicate, reason, details, variant)

    def explain(self, document: Document, keeper: Document, verdict: Verdict) -> dict[str, Any]:
        return self._explain(document, keeper, duplicate=False)

    def kinship(self, pairs: Pairs) -> list[float]:
        self.prepare([document for pair in pairs for document in pair])
        return [
            0.0 if _typography(*pair) else as_one_exercise(self._judge(*pair), self.threshold)
            for pair in pairs
        ]

    def _decide(self, document: Document, keeper: Document) -> tuple[str, float]:
        """The reason and the score."""
        question, other = self._questions[document.text], self._questions[keeper.text]
        score, edits = likeness(question, other)
        if question.lacks_pictures:
            return "missing_picture", score
        if _typography(document, keeper):
            return "wording", score
        if question == other:
            return "exact", score
        is_far = score < self.threshold and document.payload[:8] != keeper.payload[:8]  # digests
        if edits > (_FEW_EDITS if is_far else MOST_EDITS):
            return "dissimilar", score

        judge = self._judge(document, keeper)
        if judge.strictness == "mathematics" and _has_other_figures(question, other):
            return "numbers", score  # the commonest case needs no diff
        is_published = self.options.mathematics_rule == "numbers"
        if is_published and judge.strictness == "mathematics" and judge.same_numbers():
            reason = "same_numbers"
        else:
            reason = judge.reason()
        if reason in HARMLESS:
            score = (3 + score) / 4  # a harmless edit counts a quarter
        return "dissimilar" if reason in _DUPLICATE and score < self.threshold else reason, score

    def _judge(self, document: Document, keeper: Document) -> Judge:
        own = self._strictness(_text_at(document, document.fields.subject))
        other = self._strictness(_text_at(keeper, keeper.fields.subject))
        strictness = own if own == other else "wording" if "wording" in (own, other) else "general"
        questions = self._questions
        return Judge(self._vocabulary, strictness, questions[document.text], questions[keeper.text])

    def answers_differ(self, document: Document, keeper: Document) -> bool:
        """Do both have an answer, and not the same one? The verdict never asks."""
        answer, other = _answer(document), _answer(keeper)
        if not answer or not other or (answer, document.text) == (other, keeper.text):
            return False
        cleaned = self._answers[answer], self._answers[other]
        return self._judge(document, keeper).answers_differ(*cleaned)

    def _explain(self, document: Document, keeper: Document, duplicate: bool) -> dict[str, Any]:
        differences = (
            self._judge(document, keeper).differences() if document.text != keeper.text else []
        )
        if sides := _typography(document, keeper):
            differences.insert(0, Difference("wording", *sides))
        differences.sort(key=lambda difference: difference.harmless)
        details: dict[str, Any] = {"differences": [_as_json(d) for d in differences[:_MOST_SHOWN]]}
        if duplicate and self.answers_differ(document, keeper):
            answers = {"answer": _answer(document), "keeper_answer": _answer(keeper)}
            details |= {"answers_differ": True, **answers}
        return details

    def _read(self, questions: list[str]) -> list[Question]:
        cleaned = without_labels(self._cleaner.questions(questions))
        return [Question.of(text) for text in cleaned.split(END)[:-1]]

    def _subjects_in(self, name: str) -> set[str]:
        """The subjects that a name mentions; one that we do not know is its own."""
        cleaned = self._cleaner.words([name])[0].lower()
        return {self._subjects[found] for found in self._subject_name.findall(cleaned)} or {cleaned}

    def _strictness_of(self, subject: str) -> Strictness:
        subjects = self._subjects_in(subject)
        if subjects <= self._mathematics:
            return "mathematics"
        return "wording" if "language" in subjects else "general"


def _typography(document: Document, keeper: Document) -> typography.Sides:
    """What cleaning drops, and a question may be about."""
    readers = (
        typography.other_marked,
        typography.other_struck,
        typography.other_cells,
        typography.other_character,
    )
    return next(filter(None, (read(document.text, keeper.text) for read in readers)), None)


def _has_other_figures(question: Question, keeper: Question) -> bool:
    return question.figures != keeper.figures and len(question.figures) == len(keeper.figures)


def _text_at(document: Document, path: str) -> str:
    """Like `Document.text_at`, for fields whose oddness must not stop a run."""
    value = value_at(document.record, path)
    if isinstance(value, list | tuple):
        return ",".join(map(str, value))
    return "" if value is None or value != value else str(value)


def _answer(document: Document) -> str:
    return _text_at(document, document.fields.answer).strip()


def _as_json(difference: Difference) -> dict[str, Any]:
    return {**difference._asdict(), "harmless": difference.harmless}


def _fingerprint(table: Any) -> str:
    return mmh3.mmh3_x64_128_digest(json.dumps(table).encode()).hex()[:16]
