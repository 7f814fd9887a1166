// Search forgives width, case, punctuation and Traditional characters, and takes words in any order.

const simplified = [...common.scripts[1]];
const SIMPLER = new Map([...common.scripts[0]].map((character, at) => [character, simplified[at]]));
const TRADITIONAL = new RegExp(`[${common.scripts[0]}]`, "g");
const fold = (text) => text.normalize("NFKC").toLowerCase().replace(TRADITIONAL, (found) => SIMPLER.get(found));
const IGNORED = String.raw`[\p{P}\p{Cf}\s|~]`;
const LONGEST_TERM = 200;

const foldedTexts = [];
const folded = (text) => (foldedTexts[text] ??= fold(plain(text)));

const search = { whole: "", terms: [] };

function setSearch(words) {
  search.whole = fold(words).trim();
  const terms = search.whole.split(/\s+/).map((term) => term.replace(new RegExp(IGNORED, "gu"), "")).filter(Boolean);
  const pattern = (term, between) => new RegExp([...term].slice(0, LONGEST_TERM).map((each) => `\\u{${each.codePointAt(0).toString(16)}}`).join(between), "gu");
  // Punctuation alone is sought as it is typed.
  search.terms = terms.length || !search.whole ? terms.map((term) => pattern(term, `${IGNORED}*`)) : [pattern(search.whole, "")];
}

const holdsAll = (...texts) => search.terms.every((term) => texts.some((text) => text.search(term) >= 0));

// For each code unit of a text as written, whether it is part of a word that is sought.
function hitsIn(text) {
  const hits = new Uint8Array(text.length);
  if (!search.whole || !search.terms.some((term) => fold(text).search(term) >= 0)) return hits;
  let [whole, at] = ["", 0];
  const [starts, ends] = [[], []];
  for (const [character] of text.matchAll(/\P{M}\p{M}*|\p{M}+/gu)) {
    whole += fold(character);
    while (starts.length < whole.length) starts.push(at), ends.push(at + character.length);
    at += character.length;
  }
  for (const term of search.terms) {
    for (const found of whole.matchAll(term)) hits.fill(1, starts[found.index], ends[found.index + found[0].length - 1]);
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
