"""The one way to a verdict: a method, with the steps that the settings put around every method."""

import os
import pickle
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import compress
from pathlib import Path
from typing import Any, Self

import numpy as np

from es_dedup import turns
from es_dedup.documents import Document, leaves, value_at
from es_dedup.engine.details import Deferred, worked_out
from es_dedup.engine.fieldwise import Fieldwise
from es_dedup.judging.placeholders import is_placeholder
from es_dedup.keys import Hashes, Keys
from es_dedup.methods.base import Pairs, Signed
from es_dedup.records.parts import is_one_text
from es_dedup.records.scope import Scope
from es_dedup.results import Verdict
from es_dedup.settings import Settings
from es_dedup.text.gap_keys import gap_keys

Overrule = Callable[[Document, Document, Verdict], Verdict]  # a document, its keeper, the verdict

_VERSION = Verdict(1.0, False, "version", variant=True)
_CAPTION_CHARACTERS = 300

_built: dict[bytes, "Judge"] = {}  # the last that this process has pickled or unpickled


class Judge:
    """It pickles as its settings, and each process builds the method once."""

    def __init__(self, settings: Settings, *, in_memory: bool = False) -> None:
        """`in_memory`: no index will store the keys."""
        self.settings, self._in_memory = settings, in_memory
        self.scope = Scope(settings) or None
        self.method = settings.build_method()
        if in_memory:
            self.method.in_memory()
        self.threshold, self.retrieval = self.method.threshold, self.method.retrieval
        self._patterns = [re.compile(each, re.MULTILINE) for each in settings.ignore or ()]
        self._fields = Fieldwise(settings.ignore_fields, self._clean)

    def __reduce__(self) -> tuple[Any, ...]:
        # With the state of the files that options name, as a changed one makes another judge.
        options = dict(self.method.options).values()
        paths = [p for each in options for p in (each if type(each) is list else [each])]
        stamps = [os.stat(each).st_mtime_ns for each in paths if isinstance(each, Path)]
        given = {name: value for name, value in self.settings.given().items() if name != "workers"}
        recipe = pickle.dumps((given, self._in_memory, stamps))
        return _unpickled, (_remember(recipe, self),)

    def at(self, threshold: float) -> Self:
        """At another threshold, with the same models and caches."""
        other = object.__new__(type(self))
        vars(other).update(vars(self), threshold=threshold, method=self.method.at(threshold))
        other.settings = self.settings.overridden({"threshold": threshold})
        return other

    def key_settings(self) -> dict[str, Any]:
        ignored = {"ignore": self.settings.ignore} if self._patterns else {}
        scope = self.scope.key_settings() if self.scope else {}
        return self.method.key_settings() | ignored | scope

    def payload_keys(self, document: Document) -> list[int]:
        return self.method.payload_keys(self.seen(document))

    def reuse(self, stored: Sequence[Document]) -> None:
        self.method.reuse(list(map(self.seen, stored)))

    def sign(self, documents: Sequence[Document]) -> Signed:
        seen = list(map(self.seen, documents)) if self._patterns else documents
        signed = self._fields.with_media(documents, self.method.sign(seen))
        for document, other in zip(documents, seen, strict=True) if self._patterns else ():
            document.label, document.payload = other.label, other.payload
        return {field: self.scoped(keys, documents) for field, keys in signed.items()}

    def gap_keys(self, documents: Sequence[Document]) -> Keys:
        """What an index of prose stores beside the signatures, for `check` alone."""
        keys = gap_keys([self.seen(document).text for document in documents])
        return self.scoped(keys, documents)

    def scoped(self, keys: Keys, documents: Sequence[Document]) -> Keys:
        """The keys, changed so that documents share them only if they may be compared."""
        if not (self.scope and documents):
            return keys
        return _salted(keys, np.array(list(map(self.scope.salts, documents))).T)

    def family_keys(self, documents: Sequence[Document | None]) -> Keys:
        """Keys that tell documents from keepers which share most of their signatures."""
        nothing = np.empty(0, np.uint64)
        has_media = self._fields.may_have_media([each for each in documents if each])

        def hashes_of(document: Document) -> Hashes:
            own = self.method.family_keys(self.seen(document))
            own = self._fields.with_media_hashes(document, own) if has_media else own
            if self.scope:
                own = np.bitwise_xor.outer(self.scope.salts(document), own).ravel()
            return own

        hashes = [hashes_of(each) if each else nothing for each in documents]
        owners = np.repeat(np.arange(len(documents)), list(map(len, hashes)))
        return Keys.of(owners, np.concatenate([nothing, *hashes]), len(documents))

    def screen(self, pairs: Pairs) -> list[bool]:
        """False where a quick look shows that a document cannot be a copy of that keeper."""
        unequal = [document.text != keeper.text for document, keeper in pairs]
        asked = self._seen_pairs(list(compress(pairs, unequal)))
        passed = iter(self.method.screen(asked) if asked else ())
        return [next(passed) if each else True for each in unequal]

    def prepare(self, pairs: Pairs) -> None:
        """Let the method read these pairs' texts together, which is far quicker than singly."""
        keepers: dict[Document, list[Document]] = {}
        for document, keeper in self._seen_pairs([p for p in pairs if p[0].text != p[1].text]):
            keepers.setdefault(document, []).append(keeper)
        wanted = (e for d, own in keepers.items() for e in (d, *self.method.shortlist(d, own)))
        if keepers:
            self.method.prepare(list(dict.fromkeys(wanted)))

    def verdicts(self, pairs: Pairs) -> list[Verdict | None]:
        """None for a pair that is out of scope, or that the screen turns away."""
        passed = self.screen(pairs)
        self.prepare(list(compress(pairs, passed)))
        chosen = (self.choose(d, [k] * is_in) for (d, k), is_in in zip(pairs, passed, strict=True))
        return [each and each[1] for each in chosen]

    def choose(
        self, document: Document, keepers: Sequence[Document], overrule: Overrule | None = None
    ) -> tuple[Document, Verdict] | None:
        """A keeper that explains every difference, or else the nearest one."""
        given, own, best = self._in_scope(document, keepers), self.seen(document), None
        for seen in self.method.shortlist(own, list(given)) if given else ():
            keeper = given[seen]
            found = self._verdict(document, keeper, self.method.judge(own, seen))
            if found.duplicate and overrule:
                found = overrule(document, keeper, found)
            is_copy = found.duplicate and not found.reworded
            turn = keeper.rank, -keeper.arrival
            merit = is_copy, passes(found), found.score, found.duplicate, turn
            if best is None or merit > best[0]:
                best = merit, keeper, found
            if found.duplicate and found.score == 1 and keeper.text == document.text:
                break
        return best and (best[1], worked_out(best[2]))

    def kinship(self, pairs: Pairs) -> list[float]:
        """For each pair of keepers: 0, or if they tell one story, how close they are."""
        may = [
            not ((self.scope and self.scope.apart(document, keeper)) or is_placeholder(keeper.text))
            for document, keeper in pairs
        ]
        scores = iter(self.method.kinship(self._seen_pairs(list(compress(pairs, may)))))
        return [
            score if each and (score := next(scores)) and self._fields_agree(*pair) else 0.0
            for pair, each in zip(pairs, may, strict=True)
        ]

    def explain(self, document: Document, keeper: Document) -> Verdict:
        """The verdict on one pair, with all its details."""
        if self.scope and (apart := self.scope.apart(document, keeper)):
            return apart
        return self._verdict(document, keeper, self._in_full(document, keeper), in_full=True)

    def shown(self, document: Document, keeper: Document, verdict: Verdict) -> Verdict:
        """A verdict for the user. If it keeps the document, it is explained when someone looks."""
        if verdict.duplicate:
            return worked_out(verdict)
        details = Deferred(partial(self._details, document, keeper, verdict))
        return replace(verdict, details=details)

    def search(
        self, query: Document, candidates: Sequence[Document], top: int
    ) -> list[tuple[Document, Verdict]]:
        """The candidates that a query should show, best first."""
        given, own = self._in_scope(query, candidates), self.seen(query)
        found: list[tuple[Document, Verdict]] = []
        for wanted in (top, len(given)) if given else ():
            whole = self.method.search(own, list(given), wanted)
            found = [(given[each], self._by_field(query, given[each], v)) for each, v in whole]
            # More are needed only if a field overturns one of the best.
            if all(a[1].duplicate == b[1].duplicate for a, b in zip(found, whole, strict=True)):
                break
        best = sorted(found, key=lambda match: not match[1].duplicate)[:top]
        return [(each, self._outcome(self.shown(query, each, verdict))) for each, verdict in best]

    def _verdict(
        self, document: Document, keeper: Document, whole: Verdict, *, in_full: bool = False
    ) -> Verdict:
        if whole.duplicate and whole.reason != "identical" and is_placeholder(document.text):
            return Verdict(whole.score, False, "placeholder")
        verdict = self._by_field(document, keeper, whole, in_full=in_full)
        if verdict.variant and self.settings.remove_variants and not in_full:
            verdict = self.shown(document, keeper, verdict)
        return self._outcome(verdict)

    def _outcome(self, verdict: Verdict) -> Verdict:
        if verdict.variant and self.settings.remove_variants:
            return replace(verdict, duplicate=True, variant=False, reworded=True)
        return verdict

    def _by_field(
        self, document: Document, keeper: Document, whole: Verdict, *, in_full: bool = False
    ) -> Verdict:
        def judge_part(own: Document, other: Document) -> Verdict | None:
            own.text, other.text = map(self.method.text_of, (own, other))
            sides = [self.seen(own), self.seen(other)]
            if not np.any([keys.counts for keys in self.method.sign(sides).values()], axis=0).all():
                return None
            return self._in_full(own, other) if in_full else self.method.judge(sides[0], sides[1])

        may_be_same_chat = whole.variant and not is_one_text(document)
        if may_be_same_chat and turns.differ_in_key_order(document.text, keeper.text):
            whole = self._in_full(replace(document, text=keeper.text), keeper)
        return self._fields.verdict(document, keeper, whole, judge_part) if passes(whole) else whole

    def _fields_agree(self, document: Document, keeper: Document) -> bool:
        """In one story, no field makes another record. Only beside a short text does a picture."""
        whole = self._by_field(document, keeper, _VERSION)
        is_long = len(document.text) > _CAPTION_CHARACTERS and is_one_text(document)
        return passes(whole) or (is_long and whole.details["rule"] == "media")

    def _details(self, document: Document, keeper: Document, verdict: Verdict) -> dict[str, Any]:
        if "field" in verdict.details:  # the verdict is that on one field
            return {**verdict.details, **self.explain(document, keeper).details}
        more = self.method.explain(self.seen(document), self.seen(keeper), verdict)
        return {**more, **verdict.details}

    def _in_full(self, document: Document, keeper: Document) -> Verdict:
        own, other = self.seen(document), self.seen(keeper)
        verdict = self.method.judge(own, other)
        if verdict.duplicate:
            return verdict
        return replace(verdict, details=self.method.explain(own, other, verdict))

    def _in_scope(self, document: Document, others: Sequence[Document]) -> dict[Document, Document]:
        """Those that it may be compared with, each under the form in which the method sees it."""
        if not (scope := self.scope) and not self._patterns:
            return dict(zip(others, others, strict=True))
        return {self.seen(o): o for o in others if not scope or scope.admits(document, o)}

    def _seen_pairs(self, pairs: Pairs) -> Pairs:
        if not self._patterns:
            return pairs
        seen = {each: self.seen(each) for each in {each for pair in pairs for each in pair}}
        return [(seen[document], seen[keeper]) for document, keeper in pairs]

    def seen(self, document: Document) -> Document:
        """Without what `ignore` matches, also where the method goes back to the record."""
        if not self._patterns:
            return document
        fields, record, text = document.fields, document.record, document.text
        paths = (p for p in self.method.further_fields() if p != self.settings.vector_field)
        further = {p: "\n".join(leaves(value_at(record, p))) for p in paths}
        if cleaned := {p: new for p, old in further.items() if (new := self._clean(old)) != old}:
            # Such a field may be part of the text, where a pattern would miss its start and end.
            other = replace(document, record={**record, **cleaned})
            if (joined := document.pictures + self.method.text_of(other)) != text:
                record, text = other.record, joined
        text, title = self._clean(text), self._clean(document.title)
        if text == document.text and title == document.title:
            return document
        own = document.text_at(fields.text)
        changed = {fields.text: text if own == document.text else self._clean(own)}
        return replace(document, record={**record, fields.title: title, **changed}, text=text)

    def _clean(self, text: str) -> str:
        for pattern in self._patterns:
            text = pattern.sub("", text)
        return text


def passes(verdict: Verdict) -> bool:
    return verdict.duplicate or verdict.variant


def _salted(keys: Keys, salts: Hashes) -> Keys:
    """Each key once with each of its document's salts."""
    owners = keys.all_owners()
    salted = keys.with_values([owners] * len(salts), [keys.values ^ s[owners] for s in salts])
    return replace(salted, share=keys.share / len(salts))


def _remember(recipe: bytes, judge: Judge) -> bytes:
    if _built.get(recipe) is not judge:
        _built.clear()
        _built[recipe] = judge
    return recipe


def _unpickled(recipe: bytes) -> Judge:
    if (judge := _built.get(recipe)) is None:
        given, in_memory, _ = pickle.loads(recipe)
        _remember(recipe, judge := Judge(Settings.parse(given), in_memory=in_memory))
    return judge
