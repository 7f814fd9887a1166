// The data that contents.py writes.

const sideOf = ([id, fingerprint, file, line, title, body, answer]) => ({ id, fingerprint, file, line, title, body, answer });
const pairs = data.pairs.map(([standing, score, reason, extent, isKeeperGone, risks, label, notes, naming, keeper, own], number) => ({
  number, standing, score, reason, extent, isKeeperGone, risks, label, notes, naming, keeper: sideOf(keeper), own: sideOf(own),
}));
const lists = Object.fromEntries(Object.entries(data.lists).map(([name, all]) => [name, all.map((at) => pairs[at])]));
const groups = data.groups.map(([size, members]) => ({ size, members: members.map((at) => pairs[at]) }));
const documents = data.documents.map(([id, fate, label, isPaired, title, text]) => ({ id, fate, label, isPaired, title, text }));

const BINS = data.histogram.removed.length;
const binOf = (score) => Math.min(Math.max(Math.ceil(score * BINS - 1e-9) - 1, 0), BINS - 1);
const sum = (values) => values.reduce((total, value) => total + value, 0);

// The items under each key, the largest set first.
function grouped(items, keyOf) {
  const found = new Map();
  for (const item of items) (found.get(keyOf(item)) ?? found.set(keyOf(item), []).get(keyOf(item))).push(item);
  return [...found].sort(([, one], [, other]) => other.length - one.length);
}
