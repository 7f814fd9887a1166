// Pairs, groups and documents as they are drawn.

const CONTEXT = 60; // characters that stay on either side of a folded stretch
const EDITING = ["wording", "subject", "moved"]; // these pass in a reworded text, unexplained
const LONG = 500; // a shorter text is never folded

// A long stretch is folded, so that every difference is in view with no box to scroll.
function foldedStretch(text, hits) {
  const characters = [...text];
  if (characters.length < 3 * CONTEXT || hits.includes(1)) return highlighted(text, hits);
  const head = characters.slice(0, CONTEXT).join("").replace(/\w{1,15}$/, ""); // words stay whole
  const tail = characters.slice(-CONTEXT).join("").replace(/^\w{1,15}/, "");
  const middle = element("span", "", text.slice(head.length, text.length - tail.length));
  const unfold = button("cut", say("unfold", [...middle.textContent].length), () => {
    unfold.replaceWith(middle);
    focus(middle, { preventScroll: true });
  });
  return [head, unfold, tail];
}

// formulas.py lets only harmless tags and attributes through.
function mathView([tag, attributes, content]) {
  const made = document.createElementNS("http://www.w3.org/1998/Math/MathML", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...(typeof content === "string" ? [content] : content.map(mathView)));
  return made;
}

// Browsers break no line inside a formula, so a long one is cut after its operators.
function formulaView([, , [[, , terms]]]) {
  const lines = [[]];
  for (const [tag, attributes, content] of terms) {
    const breaks = tag === "mo" && lines.at(-1).length > 2 && /^[=+−×<>≤≥,]$/.test(content);
    lines.at(-1).push([tag, breaks ? { ...attributes, form: "infix" } : attributes, content]);
    if (breaks) lines.push([]);
  }
  return lines.map((line) => [mathView(["math", {}, line]), element("wbr")]);
}

function markedText(className, text, changeTag) {
  const shown = plain(text).length > LONG ? foldedStretch : highlighted;
  const allHits = hitsIn(plain(text));
  let at = 0;
  const pieces = data.texts[text].map((piece) => {
    const [sign, words] = [piece[0], piece.slice(1)];
    const hits = allHits.subarray(at, (at += written(piece).length));
    if (sign === "#") return element("span", "cut", say("leftOut", Number(words)));
    if (sign === "@") return element("span", "letter", `${words}. `);
    if (sign === "$") {
      const [title, tree, differs] = data.formulas[words];
      return Object.assign(element(differs ? changeTag : hits.includes(1) ? "mark" : "span", "formula", formulaView(tree)), { title });
    }
    return element(sign === "!" ? changeTag : "span", { "?": "harmless", "~": "moved" }[sign], shown(words, hits));
  });
  return usersText("div", className, pieces);
}

function sideView(role, tone, side, changeTag) {
  const has = (text) => data.texts[text].length;
  return element(
    "div",
    `side ${tone}`,
    element(
      "p",
      "hint",
      element("b", "role", role),
      element("span", "id", highlighted(side.id)),
      side.file && element("span", "origin", say("line", side.file, String(side.line))),
    ),
    has(side.title) && markedText("title", side.title, changeTag),
    has(side.body) ? markedText("text", side.body, changeTag) : element("p", "hint", say("noText")),
    has(side.answer) && element("div", "answer", say("answer"), markedText("", side.answer)),
  );
}

function noteView([kind, text, isHarmless]) {
  const isLabel = ["overruled", "field", "rule", "days", "unmatched"].includes(kind);
  const name = isLabel ? say(kind) : nameOf(kind);
  const value = kind === "overruled" || kind === "rule" ? nameOf(text) : text.replace(/^∅(?= →)|(?<=→ )∅$/, say("nothing"));
  return [element("dt", "", isHarmless && !EDITING.includes(kind) ? say("harmless", name) : name), usersText("dd", "", value)];
}

const percent = (score) => `${score < 1 ? Math.min(Math.round(100 * score), 99) : 100}%`;

function pairView(pair) {
  const { standing, reason, notes } = pair;
  const isRemoved = standing === "duplicate";
  return element(
    "article",
    `pair ${standing}`,
    element(
      "div",
      "verdict",
      element("span", "badge", say(`${standing}Badge`)),
      pair.risks.map((risk) => element("span", "risk", say(`${risk}Risk`))),
      element("span", "why", meaningOf(reason) ?? nameOf(reason)),
      element("span", "hint", say("similarity", percent(pair.score))),
    ),
    element(
      "div",
      "sides",
      sideView(say("keptRole"), "kept", pair.keeper, "del"),
      sideView(say(isRemoved ? "duplicateRole" : "alsoKept"), isRemoved ? "duplicate" : "kept", pair.own, "ins"),
    ),
    element(
      "footer",
      "",
      notes ? element("dl", "notes", notes.map(noteView)) : element("p", "hint", say("openings")),
      choiceView(pair),
    ),
  );
}

function opening(text, room) {
  const parts = [];
  for (const piece of data.texts[text]) {
    if (room <= 0) break;
    const characters = [...written(piece).slice(0, 2 * room + 2)];
    const isFormula = piece[0] === "$";
    parts.push(isFormula ? formulaView(data.formulas[piece.slice(1)][1]) : highlighted(characters.slice(0, room).join("")));
    room -= isFormula ? Math.ceil(characters.length / 3) : characters.length;
  }
  return [...parts, room < 0 && "…"];
}

function groupView({ size, members }, position) {
  const { id, title, body } = members[0].keeper;
  const name = plain(title) ? highlighted(plain(title)) : opening(body, CONTEXT);
  const about = element("span", "hint", element("span", "size", say("size", size)), element("span", "id", highlighted(id)));
  const group = element("details", "group", element("summary", "", usersText("span", "name", name), about));
  const fill = () => group.children.length > 1 || group.append(paged("members", members, pairView, search.whole ? 10 : 2));
  group.ontoggle = fill;
  if (position < (search.whole ? 3 : 1)) {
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

// Only the items that are asked for are built.
function paged(className, items, view, count) {
  let shown = 0;
  const more = button("plain more", "", () => focus(show(20)[0]));
  const list = element("div", className, more);
  function show(count) {
    const views = items.slice(shown, shown + count).map((item, at) => view(item, shown + at));
    more.before(...views);
    shown += count;
    more.textContent = say("showMore", items.length - shown);
    more.hidden = shown >= items.length;
    return views;
  }
  show(count);
  return list;
}
