// The page of `check`: a list of the documents, and for each a summary, its passages and its text.

addWords({
  checkTitle: ["Copied passages", "抄袭检测"],
  withPassages: ["With copied passages", "有重复段落"],
  onlyLargest: ["The {} with the largest shares are shown.", "仅显示重复率最高的 {} 篇。"],
  allDocuments: ["All documents", "返回列表"],
  copiedShare: ["Copied", "重复率"],
  quotedShare: ["Of it, in quotations", "其中引用"],
  sharedShare: ["Of it, widely shared", "其中多处可见"],
  notCounted: ["Not counted", "不计入"],
  nothingCopied: ["No copied passage", "未发现重复段落"],
  nothingToCheck: ["No text to check", "没有可检测的正文"],
  sourceList: ["Sources", "来源"],
  passageList: ["Passages", "重复段落"],
  wholeText: ["Whole text", "全文"],
  inSource: ["Source", "来源"],
  inDocument: ["This document", "本文"],
  onlyInSource: ["only in the source", "仅来源有"],
  onlyInDocument: ["only in this document", "仅本文有"],
  characters: ["characters {} to {}", "第 {} 至 {} 字"],
  wordForWord: ["{} word for word", "{} 字词相同"],
  byMeaning: ["reworded, similarity {}", "改写，语义相似度 {}"],
  quotation: ["Quotation", "引用"],
  widelyShared: ["Widely shared", "多处可见"],
  widelySharedMeaning: ["Many sources have this text. This is one of them.", "许多来源都有这段文字，此处仅列其一。"],
  lookalikes: ["Look-alike letters", "形近字母"],
  lookalikesMeaning: ["Letters of another alphabet stand in for the real ones.", "文中用其他文字的形近字母替换了原字母。"],
  templateWords: ["Template", "模板文字"],
  referenceList: ["Reference list", "参考文献"],
  boilerplate: ["Boilerplate", "套话"],
  clickPassage: ["Click a passage to see it beside its source.", "点击段落，可与来源对照。"],
});

const HUES = [48, 200, 330, 130, 270, 20, 170, 230, 85, 300];
const NOT_COUNTED = { template: "templateWords", references: "referenceList", boilerplate: "boilerplate" };

// Only nothing is 0%, and only everything is 100%.
function shareOf(share) {
  if (share > 0 && share < 0.001) return "<0.1%";
  return share > 0 && share < 0.1 ? `${(100 * share).toFixed(1)}%` : percent(share);
}
const total = (passages) => passages.reduce((sum, each) => sum + each.share, 0);
const titleView = ({ id, title }) => usersText("span", "name", element("b", "", highlighted(id)), title && [" ", highlighted(title)]);

// A source has one number and one colour throughout its document. What is not counted is grey.
function coloured(made, checked, { source, reason }) {
  if (reason) return made;
  made.dataset.source = checked.numbers.get(source);
  made.style.setProperty("--hue", HUES[(made.dataset.source - 1) % HUES.length]);
  return made;
}

function passageView(checked, passage) {
  const badge = (word, meaning) => Object.assign(element("span", "risk", say(word)), { title: meaning ? say(meaning) : "" });
  const side = (role, start, end, text, changeTag) =>
    element("div", "side", element("p", "hint", `${say(role)} · ${say("characters", start, end)}`), markedText("text", text, changeTag));
  return element(
    "article",
    "pair",
    element(
      "div",
      "verdict",
      passage.reason ? badge(NOT_COUNTED[passage.reason]) : coloured(element("span", "swatch"), checked, passage),
      usersText("b", "name", passage.source),
      element("span", "hint", say(passage.reworded ? "byMeaning" : "wordForWord", percent(passage.score))),
      passage.quoted && badge("quotation"),
      passage.widely_shared && badge("widelyShared", "widelySharedMeaning"),
      passage.lookalikes && badge("lookalikes", "lookalikesMeaning"),
    ),
    element(
      "div",
      "sides",
      side("inSource", passage.source_start, passage.source_end, passage.texts[0], "del"),
      side("inDocument", passage.start, passage.end, passage.texts[1], "ins"),
    ),
  );
}

// The comparison opens right under the passage, so the reader keeps her place.
function wholeTextView(checked) {
  const pieces = checked.pieces.map((piece, at) => {
    if (at % 2 === 0) return piece;
    const passage = checked.passages[(at - 1) / 2];
    const made = coloured(element("span", "passage", piece), checked, passage);
    let opened;
    const onclick = () => {
      opened?.remove();
      opened = opened ? null : passageView(checked, passage);
      made.ariaExpanded = Boolean(opened);
      if (opened) made.after(opened);
      opened?.scrollIntoView({ block: "nearest" });
    };
    const onkeydown = (event) => event.key === "Enter" && onclick();
    return Object.assign(made, { role: "button", tabIndex: 0, ariaExpanded: false, title: passage.source, onclick, onkeydown });
  });
  return [checked.passages.length > 0 && element("p", "hint", say("clickPassage")), usersText("div", "card text whole", pieces)];
}

function summaryView(checked, counted, others) {
  const part = (word, passages) => passages.length > 0 && tile("", say(word), shareOf(total(passages)));
  const sourceView = (each) =>
    element("div", "row", coloured(element("span", "swatch"), checked, { source: each.id }), titleView(each), element("b", "", shareOf(each.share)));
  return [
    element("h2", "", titleView(checked)),
    tiles(
      tile(counted.length ? "duplicate" : "kept", say("copiedShare"), shareOf(checked.copied)),
      part("quotedShare", counted.filter((each) => each.quoted)),
      part("sharedShare", counted.filter((each) => each.widely_shared)),
      // A template's words are no part of what the shares are taken of.
      part("notCounted", others.filter((each) => each.reason !== "template")),
    ),
    counted.length > 0 && figure("sources", say("sourceList"), paged("", checked.sources, sourceView, 5)),
  ];
}

function drawDocument(checked, place) {
  checked.numbers ??= new Map(checked.sources.map((each, at) => [each.id, at + 1]));
  const [counted, others] = [false, true].map((hasReason) => checked.passages.filter((each) => Boolean(each.reason) === hasReason));
  const lists = { passageList: counted, ...(others.length > 0 && { notCounted: others }), wholeText: null };
  const view = Object.hasOwn(lists, state.view) ? state.view : counted.length ? "passageList" : "wholeText";
  const tab = ([name, passages]) => {
    const made = link("", { ...place, view: name }, say(name), passages && element("span", "count", number(passages.length)));
    return Object.assign(made, { ariaCurrent: name === view ? "page" : null });
  };
  const legend = element("p", "legend", element("del", "", say("onlyInSource")), element("ins", "", say("onlyInDocument")), element("span", "moved", say("moved")));
  const body = lists[view] ? lists[view].length > 0 && [legend, paged("", lists[view], (each) => passageView(checked, each), 20)] : wholeTextView(checked);
  $("overview").replaceChildren(element("div", "", summaryView(checked, counted, others)));
  $("tabs").replaceChildren(...Object.entries(lists).map(tab));
  $("notices").replaceChildren(...(counted.length ? [] : [element("p", "notice", allClear(checked))]));
  $("lists").replaceChildren(element("div", "", body));
}

const allClear = (checked) => say(checked.pieces.some((piece) => piece.trim()) ? "nothingCopied" : "nothingToCheck");

function drawList() {
  const found = [...data.documents.entries()].filter(([, each]) => holdsAll(fold(`${each.id} ${each.title}`)));
  const rowView = ([at, each]) => {
    const share = each.sources.length ? element("b", "duplicate", shareOf(each.copied)) : element("span", "hint", allClear(each));
    const made = link("document", { document: at }, titleView(each), share);
    made.addEventListener("click", () => scrollTo(0, 0)); // the summary comes first
    return made;
  };
  const isCut = data.documents.length < data.checked;
  $("overview").replaceChildren(tiles(tile("kept", say("documents"), number(data.checked)), tile("duplicate", say("withPassages"), number(data.withPassages))));
  $("tabs").replaceChildren();
  $("notices").replaceChildren(...(isCut ? [element("p", "notice", say("onlyLargest", data.documents.length))] : []));
  $("lists").replaceChildren(found.length ? paged("", found, rowView, 50) : element("p", "hint", say("emptyList")));
}

function draw() {
  const isAlone = data.checked === 1;
  const checked = data.documents[isAlone ? 0 : Number(state.document)];
  $("search").hidden = Boolean(checked);
  $("tools").replaceChildren(...(checked && !isAlone ? [button("plain", say("allDocuments"), () => go({}))] : []));
  if (checked) drawDocument(checked, isAlone ? {} : { document: state.document });
  else drawList();
}

startPage({ title: "checkTitle", searches: true, draw });
