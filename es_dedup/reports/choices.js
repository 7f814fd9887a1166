// The editor's decisions: one row for each document, as `--decisions` reads them.

const FILE = "decisions.jsonl";
const STORED = `choices:${data.index}:${data.inputs}`;

// A document is named by its fingerprint, so a choice lapses with its text, and outlives the page.
const keyOf = (row) => `${row.fingerprint.split("-")[0]}:${row.file ?? ""}`;
const pairKey = (pair) => keyOf({ fingerprint: pair.own.fingerprint, ...pair.naming });
const applied = new Map(data.decisions.map((row) => [keyOf(row), row]));
let made = {};
let choices = applied;
let pairsByKey;
const pairOf = (key) => (pairsByKey ??= new Map(pairs.map((pair) => [pairKey(pair), pair]))).get(key);

function loadChoices() {
  if (storage.works) made = storage.read(STORED) ?? made;
  choices = new Map(applied);
  for (const [key, row] of Object.entries(made)) {
    const pair = pairOf(key);
    const fits = pair && row.fingerprint === `${pair.own.fingerprint}-${pair.keeper.fingerprint}`;
    if (fits || applied.has(key)) choices.set(key, row);
  }
}

const chosen = () => [...choices.values()].filter((row) => row.decision !== "undo");

function choose(row, decision) {
  loadChoices(); // another tab may have added some
  const { id, duplicate_of, fingerprint, file, keeper_file, against } = row;
  made[keyOf(row)] = { id, decision, duplicate_of, fingerprint, file, keeper_file, against };
  storage.write(STORED, made);
  loadChoices();
  showChoices();
}

function choiceView(pair) {
  const { own, keeper } = pair;
  const row = { id: own.id, duplicate_of: keeper.id, fingerprint: `${own.fingerprint}-${keeper.fingerprint}`, ...pair.naming };
  const view = element("div", "choice", element("span", "hint", say("yourChoice")));
  view.dataset.key = pairKey(pair);
  view.role = "group";
  view.ariaLabel = `${say("yourChoice")}: ${own.id}`;
  for (const decision of ["keep", "duplicate"]) {
    const toggle = button("plain", say(decision), () => choose(row, toggle.ariaPressed === "true" ? "undo" : decision));
    toggle.value = decision;
    view.append(toggle);
  }
  showChoice(view);
  return view;
}

function showChoice(view) {
  const decision = choices.get(view.dataset.key)?.decision;
  for (const toggle of view.querySelectorAll("button")) toggle.ariaPressed = toggle.value === decision;
}

function showChoices() {
  document.querySelectorAll(".choice").forEach(showChoice);
  $("save").textContent = say("save", chosen().length);
  $("save").disabled = !choices.size;
  const count = document.querySelector("#tabs [data-view=choices] .count");
  if (count) count.textContent = number(chosen().length);
  if (!storage.works) tell(say("notStored"));
}

// A choice with its pair; or by its ids alone, as an index stores no pair for a kept document.
function chosenView(row) {
  if (pairOf(keyOf(row))) return pairView(pairOf(keyOf(row)));
  const takeBack = button("plain", say("takeBack"), () => {
    choose(row, "undo");
    takeBack.disabled = true;
  });
  return element("article", "document", element("span", "id", row.id), say(`${row.decision}Chosen`, row.duplicate_of), " ", takeBack);
}

// With both texts, where the page has them whole, the file is also a set of labelled pairs.
function quoted(row) {
  const pair = pairOf(keyOf(row));
  const sides = pair?.keeper.id === row.duplicate_of && pair?.notes && row.decision !== "undo" ? [pair.own, pair.keeper] : [];
  if (!sides.length || sides.some((side) => common.texts[side.body].some((piece) => piece[0] === "#"))) return row;
  const [own, keeper] = sides.map((side) => [plain(side.title) || undefined, plain(side.body)]);
  return { ...row, title: own[0], text: own[1], keeper_title: keeper[0], keeper_text: keeper[1] };
}

$("tools").append(Object.assign(element("button", "primary"), { id: "save" }));
$("save").onclick = () => {
  loadChoices();
  const lines = [...choices.values()].map((row) => `${JSON.stringify(quoted(row))}\n`);
  const href = URL.createObjectURL(new Blob(lines, { type: "application/jsonl" }));
  Object.assign(element("a"), { href, download: FILE }).click();
  const command = data.index ? `es-dedup decisions ${FILE} --index ${data.index}` : `--decisions ${FILE}`;
  tell(say(data.index ? "savedForIndex" : "saved", FILE), element("code", "", command));
};
