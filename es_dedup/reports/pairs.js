// Pairs, groups and documents as they are drawn.

const EDITING = ["wording", "subject", "moved"]; // these pass in a reworded text, unexplained

function sideView(role, tone, side, key, changeTag) {
  const has = (text) => common.texts[text].length;
  return element(
    "div",
    `side ${tone}`,
    element(
      "p",
      "hint",
      element("b", "role", role),
      element("span", "id", highlighted(side.id)),
      side.file && element("span", "origin", say("line", side.file, String(side.line))),
      fateView(key, tone),
    ),
    has(side.title) && markedText("title", side.title, changeTag),
    has(side.body) ? markedText("text", side.body, changeTag) : element("p", "hint", say("noText")),
    has(side.answer) && element("div", "answer", say("answer"), markedText("", side.answer)),
  );
}

const changeOf = (text) => text.replace(/^∅(?= →)|(?<=→ )∅$/, say("nothing"));

function noteView([kind, text, isHarmless]) {
  const isLabel = ["overruled", "field", "rule", "days", "unmatched"].includes(kind);
  const name = isLabel ? say(kind) : nameOf(kind);
  const value = kind === "overruled" || kind === "rule" ? nameOf(text) : changeOf(text);
  return [element("dt", "", isHarmless && !EDITING.includes(kind) ? say("harmless", name) : name), usersText("dd", "", value)];
}

const readsAlike = ({ keeper, own }) => keeper.title === own.title && keeper.body === own.body;

function pairView(pair) {
  const { standing, reason, notes, isKeeperGone } = pair;
  const isRemoved = standing === "duplicate";
  const view = element(
    "article",
    `pair ${standing}`,
    element(
      "div",
      "verdict",
      element("span", "badge", say(isKeeperGone ? "secondBadge" : `${standing}Badge`)),
      pair.risks.map((risk) => element("span", "risk", say(`${risk}Risk`))),
      element("span", "why", meaningOf(reason) ?? nameOf(reason)),
      standing === "variant" && notes && readsAlike(pair) && element("span", "risk", say("readsAlike")),
      element("span", "hint", say("similarity", percent(pair.score))),
    ),
    element(
      "div",
      "sides",
      sideView(say(isKeeperGone ? "duplicateRole" : "keptRole"), isKeeperGone ? "duplicate" : "kept", pair.keeper, otherKey(namesOf(pair)), "del"),
      sideView(say(isRemoved ? "duplicateRole" : isKeeperGone ? "keptRole" : "alsoKept"), isRemoved ? "duplicate" : "kept", pair.own, ownKey(namesOf(pair)), "ins"),
    ),
    element(
      "footer",
      "",
      notes ? element("dl", "notes", notes.map(noteView)) : element("p", "hint", say("openings")),
      choiceView(pair),
    ),
    conflictView(pair),
  );
  view.dataset.number = pair.number;
  return view;
}

function groupView({ size, members }, isOpen) {
  const { id, title, body } = members[0].keeper;
  const name = plain(title) ? highlighted(plain(title)) : opening(body, CONTEXT);
  const about = element("span", "hint", element("span", "size", say("size", size)), element("span", "id", highlighted(id)));
  const group = element("details", "group", element("summary", "", usersText("span", "name", name), about));
  const fill = () => group.children.length > 1 || group.append(paged("members", members, pairView, search.whole ? 10 : 2));
  group.ontoggle = fill;
  if (isOpen) {
    fill();
    group.open = true;
  }
  return group;
}

function documentView({ id, fate, isPaired, title, text }) {
  const start = Math.max(hitsIn(text).indexOf(1) - CONTEXT / 2, 0);
  const excerpt = (start ? "…" : "") + text.slice(start, start + 2 * CONTEXT) + (text.length > start + 2 * CONTEXT ? "…" : "");
  return element(
    "article",
    `document ${fate === "duplicate" ? fate : "kept"}`,
    element("span", "badge", say(`${fate}Role`)),
    isPaired ? link("id", { q: id }, highlighted(id)) : element("span", "id", highlighted(id)),
    usersText("b", "", highlighted(title)),
    usersText("span", "hint", highlighted(excerpt)),
  );
}
