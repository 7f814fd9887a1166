// The buttons that make choices, and what the page says of them.

const FILE = "decisions.jsonl";
const KEYS = { keep: "A", duplicate: "D", replace: "F" };

// An element that `fill` draws again whenever a choice changes.
function live(made, fill) {
  made.classList.add("live");
  made.refresh = () => fill(made);
  fill(made);
  return made;
}

function showChoices() {
  for (const each of document.querySelectorAll(".live")) each.refresh();
  const [count, waiting] = [chosen().length, unsaved().length];
  $("save").textContent = waiting ? say("unsaved", waiting) : madeHere().length ? say("allSaved", count) : say("save", count);
  $("save").className = waiting ? "primary" : "plain";
  $("save").disabled = !choices.size;
  if (!storage.works) $("save").title = say("notStored");
}

function decide(pair, decision) {
  const before = conflicts().length;
  choosePairs([pair], decision);
  $("message").hidden = true;
  showChoices();
  if (conflicts().length > before) tellOfStep("");
  else if (!storage.works) tell(say("notStored"));
}

// Lists that depend on the choices are drawn again after a large step, but not under her hands after each click.
const showStep = () => ("undecided" in state || ["choices", "conflicts"].includes(state.view) ? show() : showChoices());

function inBulk(change, message) {
  change();
  showStep();
  tellOfStep(message);
}

function tellOfStep(message) {
  const count = conflicts().length;
  const about = count && [say("conflicting", count), " ", link("", { view: "conflicts" }, say("showAll"))];
  tell(element("span", "", message, " ", about, !storage.works && say("notStored")), button("plain", say("undo"), undoStep));
}

function undoStep() {
  if (!steps.length) return;
  undo();
  showStep();
  tell(say("undone"));
}

function choiceView(pair) {
  const view = element("div", "choice");
  view.role = "group";
  view.ariaLabel = `${say("yourChoice")}: ${pair.own.id}`;
  for (const decision of Object.keys(KEYS)) {
    if (decision === "replace" && pair.naming.against) continue; // a reference is never removed
    const toggle = button("plain", say(decision), () => decide(pair, toggle.ariaPressed === "true" ? "undo" : decision));
    Object.assign(toggle, { value: decision, ariaKeyShortcuts: KEYS[decision] });
    view.append(live(toggle, () => (toggle.ariaPressed = isPressed(pair, decision))));
  }
  return view;
}

// A row may keep the second document alone, while another removes the first.
const isPressed = (pair, decision) =>
  decisionOn(pair) === decision && (decision !== "keep" || fateOf(otherKey(namesOf(pair))) !== "duplicate");

// Beside a document's id: what the choices will make of it, where that is news.
function fateView(key, fate) {
  return live(element("span"), (view) => {
    const coming = fateOf(key);
    view.className = `live fate ${coming}`;
    view.textContent = coming && coming !== fate ? say(`${coming}Coming`) : "";
  });
}

const waysOut = (keys, words) => [
  button("plain", say(`${words}Keep`), () => inBulk(() => keepAnyway(keys), say("keptCount", keys.length))),
  button("plain", say(`${words}Remove`), () => inBulk(() => removeAnyway(keys), say("removedCount", keys.length))),
];

function conflictView(pair) {
  return live(element("div", "conflict"), (view) => {
    const sides = [[otherKey(namesOf(pair)), pair.keeper], [ownKey(namesOf(pair)), pair.own]];
    const lines = sides.filter(([key]) => keeping.has(key) && removing.has(key)).map(([key, { id }]) => {
      const partner = (row) => (ownKey(row) === key ? (row.duplicate_of ?? row.id) : row.id);
      return element("p", "", element("span", "", say("conflict", id, partner(keeping.get(key)[0]), partner(removing.get(key)[0]))), waysOut([key], "one"));
    });
    view.replaceChildren(...lines);
  });
}

// Decides those of the pairs that have no choice yet, so that exceptions can be made first.
function bulkView(some) {
  return live(element("div", "choice bulk"), (view) => {
    const open = some.filter((pair) => !decisionOn(pair));
    const step = (name, these, decision) => {
      const onclick = () => inBulk(() => choosePairs(these, decision), say(`${decision}Done`, these.length));
      return Object.assign(button("plain", say(name, these.length), onclick), { value: decision });
    };
    const done = grouped(some.filter(decisionOn), decisionOn).map(([decision, these]) => say(`${decision}Done`, these.length));
    const steps = open.length ? [step("keepAll", open, "keep"), step("duplicateAll", open, "duplicate")] : [step("undoAll", some, "undo")];
    view.replaceChildren(element("span", "hint done", done.join(" ")), ...steps);
  });
}

// What needs the editor's attention before she saves.
function choiceNoticesView() {
  return live(element("div"), (view) => {
    const notice = (id, ...children) => Object.assign(element("p", "notice warning", children), { id });
    const [keys, against] = [conflicts(), leftovers.filter((row) => applied.has(ownKey(row))).length];
    const notices = [
      leftovers.length && notice(
        "leftovers",
        element("span", "", say("leftovers", leftovers.length), against && ` ${say("contradicting", against)}`),
        button("plain", say("useThem"), () => inBulk(() => choose(leftovers), say("usedThem", leftovers.length))),
        button("plain", say("discardThem"), () => (discardLeftovers(), showChoices())),
      ),
      keys.length && notice(
        "conflicting",
        element("span", "", say("conflicting", keys.length), " ", state.view !== "conflicts" && link("", { view: "conflicts" }, say("showAll"))),
        waysOut(keys, "all"),
      ),
    ];
    view.replaceChildren(...notices.filter(Boolean));
  });
}

// A choice with its pair; or by its ids alone, where the page does not have that pair.
function chosenView(row) {
  const pair = pairOf(ownKey(row));
  if (pair && (isAbout(row, pair) || pair.reason === "decision")) return pairView(pair);
  const takeBack = button("plain", say("takeBack"), () => {
    choose([{ ...row, decision: "undo" }]);
    takeBack.disabled = true;
    showChoices();
  });
  const words = row.duplicate_of ? say(`${row.decision}Chosen`, row.duplicate_of) : say("keptRole");
  return element("article", "document", element("span", "id", row.id), words, " ", takeBack);
}

function save() {
  const href = URL.createObjectURL(new Blob(savedLines(), { type: "application/jsonl" }));
  Object.assign(element("a"), { href, download: FILE }).click();
  showChoices();
  const command = data.index ? `es-dedup decisions ${FILE} --index ${data.index}` : `--decisions ${FILE}`;
  const warning = conflicts().length && say("conflicting", conflicts().length);
  tell(warning, say(data.index ? "savedForIndex" : "saved", FILE), element("code", "", command));
}

$("tools").append(Object.assign(button("plain", "", save), { id: "save", ariaKeyShortcuts: "S" }));
addEventListener("beforeunload", (event) => !storage.works && unsaved().length && event.preventDefault());
addEventListener("storage", () => {
  loadChoices();
  showChoices();
});
