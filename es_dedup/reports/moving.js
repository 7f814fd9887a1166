// The keys, and the reader's place in a list.

const PLACE = `place:${data.index}:${data.inputs}`;
const BAR = 64; // pixels at the top that the bar covers

const drawnPairs = () => [...document.querySelectorAll(".pair")].filter((view) => view.offsetParent && !view.closest("details:not([open])"));

function isInView(view) {
  const { top, bottom } = view.getBoundingClientRect();
  return bottom > BAR + 1 && top < innerHeight;
}

// The pair that the keys act on. She must be able to see it.
function currentPair() {
  const view = document.activeElement.closest(".pair");
  return view && isInView(view) ? view : null;
}

function moveBy(step) {
  const from = currentPair();
  const end = from?.[step > 0 ? "nextElementSibling" : "previousElementSibling"];
  if (end?.matches("button:not([hidden])")) end.click();
  const all = drawnPairs();
  const target = from ? all[all.indexOf(from) + step] : (all.find((view) => view.getBoundingClientRect().top >= BAR - 1) ?? all.at(-1));
  if (!target) return;
  focus(target, { preventScroll: true });
  target.scrollIntoView();
}

function decideByKey(decision) {
  const view = currentPair();
  if (view && !view.querySelector(`[value=${decision}]`)) return;
  if (view) decide(pairs[view.dataset.number], decision);
  moveBy(1);
}

const ACTIONS = {
  J: () => moveBy(1),
  K: () => moveBy(-1),
  ...Object.fromEntries(Object.entries(KEYS).map(([decision, key]) => [key, () => decideByKey(decision)])),
  U: undoStep,
  S: () => $("save").click(),
  "/": () => $("search").focus(),
};

addEventListener("keydown", (event) => {
  const [key, isTyping] = [event.key.toUpperCase(), event.target.matches("input, select")];
  const withControl = { S: "S", Z: isTyping ? "" : "U" }[key];
  const action = event.altKey ? null : event.ctrlKey || event.metaKey ? ACTIONS[withControl] : !isTyping && ACTIONS[key];
  if (event.target === $("search") && event.key === "Enter" && !event.isComposing) moveBy(1);
  if (!action) return;
  event.preventDefault();
  if (!event.repeat || "JK".includes(key)) action(); // a key that is held down decides no pair unseen
});

const KEY_WORDS = { J: "next", K: "previous", A: "keep", D: "duplicate", F: "replace", U: "undo", S: "saveKey" };
const keysView = () => Object.assign(element("p", "legend hint", Object.entries(KEY_WORDS).map(([key, name]) => element("span", "", element("kbd", "", key), say(name)))), { id: "keys" });

// The pair that she is reading, and how far from the top of the window it is.
function placeNow() {
  const isInList = $("lists").getBoundingClientRect().top < BAR;
  const view = currentPair() ?? (isInList && drawnPairs().find(isInView));
  const place = { report: common.date, address: drawnAddress, scroll: scrollY };
  if (!view) return place;
  return { ...place, list: view.closest("section").id, number: Number(view.dataset.number), top: view.getBoundingClientRect().top, hasFocus: view === currentPair() };
}

let drawnAddress; // of the lists on the page
let isGoingBack = false;
const places = new Map(); // where she left each address

// Where to draw the lists from. A link starts at the top; Back and a reload do not.
function placeToKeep() {
  const left = drawnAddress === undefined ? storage.read(PLACE) : placeNow();
  if (left?.report === common.date) places.set(left.address, left);
  const returns = isGoingBack || left?.address === location.hash;
  [drawnAddress, isGoingBack] = [location.hash, false];
  return returns ? places.get(location.hash) : undefined;
}

// Pairs are numbered in the order of their list. If hers has left the list, the next one stands in.
function positionIn(name, items, place) {
  if (place?.list !== name) return -1;
  const pairsIn = (item) => item.members ?? [item.own ? item : pairOf(ownKey(item))];
  const at = items.findIndex((item) => pairsIn(item).includes(pairs[place.number]));
  return at >= 0 ? at : items.findIndex((item) => item.number > place.number);
}

function returnTo(place) {
  if (!place) return;
  const all = [...($(place.list)?.querySelectorAll(".pair") ?? [])];
  const view = all.find((each) => Number(each.dataset.number) === place.number) ?? all.find((each) => each.dataset.number > place.number);
  if (!view) return scrollTo(0, place.scroll);
  if (place.hasFocus) focus(view, { preventScroll: true });
  scrollBy(0, view.getBoundingClientRect().top - place.top);
}

history.scrollRestoration = "manual"; // the browser would scroll a list that is not yet drawn that far
addEventListener("popstate", () => (isGoingBack = true));
for (const leaving of ["pagehide", "visibilitychange"]) addEventListener(leaving, () => storage.write(PLACE, placeNow()));
