// The editor's choices, as the rows that `--decisions` reads: at most one for each document.
// `keep` keeps both documents of a row, `duplicate` removes its own, and `replace` the other one.

const STORED = `choices:${data.index}:${data.inputs}`;
const MIRRORED = { keep: "keep", duplicate: "replace", replace: "duplicate" };

// A document is named by its id and its fingerprint, so a choice lapses with its text.
const ownKey = (row) => `${row.id}:${row.fingerprint.split("-")[0]}:${row.file ?? ""}`;
const otherKey = (row) => row.duplicate_of && `${row.duplicate_of}:${row.fingerprint.split("-")[1]}:${row.keeper_file ?? ""}${row.against ? ":reference" : ""}`;
const removedKey = (row) => (row.decision === "replace" ? otherKey(row) : ownKey(row));
// The row for a choice on this pair, but for its decision.
const namesOf = (pair) =>
  (pair.names ??= { id: pair.own.id, duplicate_of: pair.keeper.id, fingerprint: `${pair.own.fingerprint}-${pair.keeper.fingerprint}`, ...pair.naming });
const isTakenBack = (row) => !row || row.decision === "undo";
const gist = (row) => (isTakenBack(row) ? "" : `${row.decision} ${row.fingerprint}`);

let pairsByKey;
const pairOf = (key) => (pairsByKey ??= new Map(pairs.map((pair) => [ownKey(namesOf(pair)), pair]))).get(key);

const applied = new Map(data.decisions.map((row) => [ownKey(row), row])); // what the run was given
// What this browser holds. A row also says on which `report` it was made, and its gist when it was last `saved`.
let made = {};
const steps = []; // for each step that can be undone, the rows that it replaced

// All of these follow from `applied` and `made`.
let choices; // in force on this page
let leftovers; // made on another report, and not what this run was given
let keeping; // for each document that someone keeps, the rows that say so
let removing; // and for each that someone removes

function loadChoices() {
  if (storage.works) made = Object.fromEntries(Object.values(storage.read(STORED) ?? made).map((row) => [ownKey(row), row]));
  [choices, leftovers, keeping, removing] = [new Map(applied), [], new Map(), new Map()];
  for (const [key, row] of Object.entries(made)) {
    if (row.report === common.date) choices.set(key, row);
    else if (gist(row) !== gist(applied.get(key)) && (applied.has(key) || fits(row))) leftovers.push(row);
  }
  // As in decisions/applying.py: keeping wins, unless the two rows are about the same two documents.
  const note = (rows, key, row) => rows.set(key, [...(rows.get(key) ?? []), row]);
  for (const row of chosen()) {
    if (row.decision !== "keep") note(removing, removedKey(row), row);
    if (row.decision !== "duplicate") note(keeping, ownKey(row), row);
    if (row.decision === "keep" && row.duplicate_of && mirrorOf(row)?.decision !== "duplicate") note(keeping, otherKey(row), row);
  }
}

function fits(row) {
  const pair = pairOf(ownKey(row));
  return pair && namesOf(pair).fingerprint.startsWith(row.fingerprint);
}

const chosen = () => [...choices.values()].filter((row) => !isTakenBack(row));
const conflicts = () => [...removing.keys()].filter((key) => keeping.has(key));
const madeHere = () => Object.values(made).filter((row) => row.report === common.date);
const unsaved = () => madeHere().filter((row) => gist(row) !== (row.saved ?? gist(applied.get(ownKey(row)))));

// The other document's row, if it is about the same two: a run may show a pair the other way round.
function mirrorOf(row) {
  const other = choices.get(otherKey(row));
  return !isTakenBack(other) && otherKey(other) === ownKey(row) ? other : undefined;
}

// A later run may show a document beside another one than its row names.
const isAbout = (row, pair) => !row.duplicate_of || otherKey(row) === otherKey(namesOf(pair));

function decisionOn(pair) {
  const [own, mirror] = [choices.get(ownKey(namesOf(pair))), mirrorOf(namesOf(pair))];
  if (mirror?.decision === "duplicate" && own?.decision === "keep") return "replace";
  if (isTakenBack(own)) return MIRRORED[mirror?.decision];
  return own.decision === "replace" && !isAbout(own, pair) ? "keep" : own.decision;
}

// What the choices will do to a document: "kept", "duplicate", or nothing.
const fateOf = (key) => (keeping.has(key) ? "kept" : removing.has(key) ? "duplicate" : "");

function store(change) {
  loadChoices(); // another tab may have added some
  change();
  storage.write(STORED, made);
  loadChoices();
}

// Puts the rows in force, as one step for `undo`.
function choose(rows) {
  const before = new Map();
  store(() => {
    for (const { id, decision, duplicate_of, fingerprint, file, keeper_file, against } of rows) {
      const row = { id, decision, duplicate_of, fingerprint, file, keeper_file, against, report: common.date };
      const [key, old] = [ownKey(row), made[ownKey(row)]];
      if (!before.has(key)) before.set(key, old);
      made[key] = { ...row, saved: old?.report === common.date ? old.saved : undefined };
    }
  });
  steps.push(before);
}

function choosePairs(some, decision) {
  const mirrors = some.map((pair) => mirrorOf(namesOf(pair))).filter(Boolean);
  choose([...mirrors.map((row) => ({ ...row, decision: "undo" })), ...some.map((pair) => ({ ...namesOf(pair), decision }))]);
}

function undo() {
  store(() => {
    for (const [key, old] of steps.pop() ?? []) {
      const { saved } = made[key] ?? {};
      if (saved !== undefined) {
        // The file holds what is now undone, so the row must stay, as one to be saved.
        const earlier = old?.report === common.date ? old : applied.get(key);
        made[key] = { ...(earlier ?? { ...made[key], decision: "undo" }), report: common.date, saved };
      } else if (old) made[key] = old;
      else delete made[key];
    }
  });
}

const discardLeftovers = () => store(() => leftovers.forEach((row) => delete made[ownKey(row)]));

// The two ways out of a conflict over these documents.
function keepAnyway(keys) {
  choose(keys.flatMap((key) => removing.get(key)).map((row) => ({ ...row, decision: "keep" })));
}

function removeAnyway(keys) {
  const gone = new Set(keys);
  const alone = ({ id, fingerprint, file }) => ({ id, decision: "keep", fingerprint: fingerprint.split("-")[0], file });
  choose(keys.flatMap((key) => keeping.get(key)).map((row) => (gone.has(ownKey(row)) ? { ...row, decision: "undo" } : alone(row))));
}

// With both texts, where the page has them whole, the file is also a set of labelled pairs.
function quoted({ report, saved, ...row }) {
  const pair = pairOf(ownKey(row));
  const sides = pair?.keeper.id === row.duplicate_of && pair?.notes && !isTakenBack(row) ? [pair.own, pair.keeper] : [];
  if (!sides.length || sides.some((side) => common.texts[side.body].some((piece) => piece[0] === "#"))) return row;
  const [own, keeper] = sides.map((side) => [plain(side.title) || undefined, plain(side.body)]);
  return { ...row, title: own[0], text: own[1], keeper_title: keeper[0], keeper_text: keeper[1] };
}

// The file's lines. It replaces the last one, so only an index must be told what was taken back.
function savedLines() {
  loadChoices();
  const mayBeInIndex = (row) => data.index && (applied.has(ownKey(row)) || row.saved !== undefined);
  const rows = [...choices.values()].filter((row) => !isTakenBack(row) || mayBeInIndex(row));
  store(() => unsaved().forEach((row) => (row.saved = gist(row))));
  return rows.map((row) => `${JSON.stringify(quoted(row))}\n`);
}
