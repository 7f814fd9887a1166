// Texts with their marks and formulas, each named by the number that texts.py gave it.

const CONTEXT = 60; // characters that stay on either side of a folded stretch
const LONG = 500; // a shorter text is never folded

// texts.py describes the pieces. An option's letter, a style and a cut's size are not the author's words.
function written(piece) {
  if (piece[0] === "$") return common.formulas[piece.slice(1)][0];
  return "@*".includes(piece[0]) ? "" : piece[0] === "#" ? " … " : piece.slice(1);
}
const plainTexts = [];
const plain = (text) => (plainTexts[text] ??= common.texts[text].map(written).join(""));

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
  return lines.map((line) => [element("span", "formula-line", mathView(["math", {}, line])), element("wbr")]);
}

// What only this text has stands in a `changeTag`: "del" for the first of two, "ins" for the second.
function markedText(className, text, changeTag) {
  const shown = plain(text).length > LONG ? foldedStretch : highlighted;
  const allHits = hitsIn(plain(text));
  let [at, styles] = [0, ""];
  const pieceView = (piece) => {
    const [sign, words] = [piece[0], piece.slice(1)];
    const hits = allHits.subarray(at, (at += written(piece).length));
    if (sign === "#") return element("span", "cut", say("leftOut", Number(words)));
    if (sign === "@") return element("span", "letter", `${words}. `);
    if (sign === "$") {
      const [title, tree, differs] = common.formulas[words];
      return Object.assign(element(differs ? changeTag : hits.includes(1) ? "mark" : "span", "formula", formulaView(tree)), { title });
    }
    return element(sign === "!" ? changeTag : "span", { "?": "harmless", "~": "moved" }[sign], shown(words, hits));
  };
  const pieces = common.texts[text].map((piece) => {
    if (piece[0] !== "*") return styles ? element("span", styles, pieceView(piece)) : pieceView(piece);
    styles = piece.slice(1);
  });
  return usersText("div", className, pieces);
}

function opening(text, room) {
  const parts = [];
  for (const piece of common.texts[text]) {
    if (room <= 0) break;
    const characters = [...written(piece).slice(0, 2 * room + 2)];
    const isFormula = piece[0] === "$";
    parts.push(isFormula ? formulaView(common.formulas[piece.slice(1)][1]) : highlighted(characters.slice(0, room).join("")));
    room -= isFormula ? Math.ceil(characters.length / 3) : characters.length;
  }
  return [...parts, room < 0 && "…"];
}

const MARKS = { onlyFirst: ["del"], onlySecond: ["ins"], moved: ["span", "moved"], didNotDecide: ["span", "harmless"] };
const legendView = (names = ["onlyFirst", "onlySecond", "moved"]) =>
  element("p", "legend", names.map((name) => element(MARKS[name][0], MARKS[name][1], say(name))));
