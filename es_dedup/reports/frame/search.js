// Search forgives width, case, punctuation and Traditional characters, and takes words in any order.

const simplified = [...common.scripts[1]];
const SIMPLER = new Map([...common.scripts[0]].map((character, at) => [character, simplified[at]]));
const TRADITIONAL = new RegExp(`[${common.scripts[0]}]`, "g");
const foldId = (text) => text.normalize("NFKC").toLowerCase().replace(TRADITIONAL, (found) => SIMPLER.get(found));
const fold = (text) => foldId(text).replace(/[\p{P}\p{Cf}\s|~]+/gu, "");

const foldedTexts = [];
const folded = (text) => (foldedTexts[text] ??= fold(plain(text)));

const search = { whole: "", terms: [] };

function setSearch(words) {
  search.whole = foldId(words).trim();
  const terms = search.whole.split(/\s+/).map(fold).filter(Boolean);
  search.terms = terms.length || !search.whole ? terms : [search.whole]; // punctuation alone is in no text
}

const holdsAll = (...texts) => search.terms.every((term) => texts.some((text) => text.includes(term)));

// For each code unit of a text as written, whether it is part of a word that is sought.
function hitsIn(text) {
  const hits = new Uint8Array(text.length);
  if (!search.whole || !search.terms.some((term) => fold(text).includes(term))) return hits;
  let [whole, at] = ["", 0];
  const [starts, ends] = [[], []];
  for (const [character] of text.matchAll(/\P{M}\p{M}*|\p{M}+/gu)) {
    whole += fold(character);
    while (starts.length < whole.length) starts.push(at), ends.push(at + character.length);
    at += character.length;
  }
  for (const term of search.terms) {
    for (let found = whole.indexOf(term); found >= 0; found = whole.indexOf(term, found + term.length)) {
      hits.fill(1, starts[found], ends[found + term.length - 1]);
    }
  }
  return hits;
}

function highlighted(text, hits = hitsIn(text)) {
  const parts = [];
  for (let start = 0, end; start < text.length; start = end) {
    end = hits.indexOf(1 - hits[start], start);
    if (end < 0) end = text.length;
    parts.push(hits[start] ? element("mark", "", text.slice(start, end)) : text.slice(start, end));
  }
  return parts;
}
