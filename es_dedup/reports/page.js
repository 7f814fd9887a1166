"use strict";
// Users' text enters the page only as text nodes. contents.py describes the data.

const $ = (id) => document.getElementById(id);
const data = JSON.parse($("data").textContent);
$("data").remove();

const BINS = data.histogram.removed.length;
const CONTEXT = 60; // characters that stay on either side of a folded stretch
const LONG = 500; // a shorter text is never folded
const LINKS = { removed: "Closest calls", groups: "Groups", variants: "Variants", spared: "Kept by a rule" };
const BADGES = { duplicate: "Removed", kept: "Kept", variant: "Variant" };
const filter = { words: "", pattern: null, bin: null };

const number = (value) => value.toLocaleString("en");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const sum = (values) => values.reduce((total, value) => total + value, 0);
const spoken = (name) => name.replaceAll("_", " ");

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  for (const child of children.flat()) if (child) made.append(child);
  return made;
}

function button(className, label, onclick) {
  return Object.assign(element("button", className, label), { onclick });
}

// The overview

function showTotals() {
  const { documents, kept, duplicates, groups, variants, empty, rejected } = data.totals;
  const share = documents ? `${((100 * duplicates) / documents).toFixed(1)}%` : "";
  const tile = (label, count, tone, note) =>
    element("div", tone, element("dt", "", label), element("dd", "", number(count), note && element("small", "", note)));
  $("run").textContent = `es-dedup · method ${data.method} · threshold ${data.threshold}`;
  $("totals").append(
    tile("Documents", documents),
    tile("Kept", kept, "kept"),
    tile("Duplicates", duplicates, "duplicate", share),
    tile("Groups with duplicates", groups),
  );
  if (variants) $("totals").append(tile("Variants, kept", variants, "variant"));
  if (empty) $("totals").append(tile("Empty, kept", empty));
  if (rejected) $("totals").append(tile("Rejected", rejected));
}

const binOf = (score) => Math.min(Math.max(Math.ceil(score * BINS - 1e-9) - 1, 0), BINS - 1);
const rangeOf = (bin) => `${(bin / BINS).toFixed(2)} to ${((bin + 1) / BINS).toFixed(2)}`;

function showHistogram() {
  const { removed, kept } = data.histogram;
  const totals = removed.map((count, bin) => count + kept[bin]);
  const tallest = Math.max(...totals, 1);
  const brief = new Intl.NumberFormat("en", { notation: "compact" });
  totals.forEach((total, bin) => {
    const part = (tone, count) => {
      const bar = element("i", tone);
      bar.style.height = count ? `max(2px, ${(88 * Math.sqrt(total / tallest) * count) / total}%)` : 0;
      return bar;
    };
    const label = element("span", "", total && brief.format(total));
    const column = button("bin", [label, part("kept", kept[bin]), part("duplicate", removed[bin])], () =>
      chooseBin(filter.bin === bin ? null : bin),
    );
    column.title = `${rangeOf(bin)}: ${number(removed[bin])} removed, ${number(kept[bin])} kept`;
    column.disabled = !total;
    $("histogram").append(column);
  });
  const place = (className, label, at) => {
    $("histogram").appendChild(element("span", className, label)).style.left = `${100 * at}%`;
  };
  for (let tick = 0; tick <= 10; tick++) place("tick", String(tick / 10), tick / 10);
  place(data.threshold < 0.3 ? "threshold low" : "threshold", `threshold ${data.threshold}`, data.threshold);
}

const row = (tag, cells, className) => element("tr", className, cells.map((cell) => element(tag, "", cell)));

function showReasons() {
  for (const [reason, count] of data.reasons) {
    $("reasons").append(row("td", [[spoken(reason), element("span", "hint", data.meanings[reason])], number(count)]));
  }
  if (!data.reasons.length) $("reasons").append(row("td", ["Nothing was removed."]));
}

function showFunnel() {
  if (!data.funnel.length) return;
  const all = data.funnel[0][1].map((_, stage) => sum(data.funnel.map(([, counts]) => counts[stage])));
  const total = row("td", ["All", ...all.map(number)], "total");
  all.forEach((count, stage) => total.cells[stage + 1].style.setProperty("--share", `${(94 * count) / all[0]}%`));
  const table = $("funnel").querySelector("table");
  table.append(row("th", ["Class", "Read", ...data.passes.map((name) => `After ${spoken(name)}`)]), total);
  const showClasses = () => {
    more.remove();
    for (const [label, counts] of data.funnel) table.append(row("td", [label || "(none)", ...counts.map(number)]));
  };
  const more = button("more", `Show ${number(data.funnel.length)} classes`, showClasses);
  if (data.funnel.length > 4) table.after(more);
  else if (data.funnel.length > 1) showClasses();
  $("lenient").hidden = false;
  $("funnel").hidden = false;
}

function showLimits() {
  const listed = sum(data.groups.map(([, members]) => members.length));
  const limits = [
    listed < data.totals.duplicates &&
      `This page lists the ${number(listed)} duplicates with the lowest scores; --duplicates writes all of them.`,
    data.unmarked && `${counted(data.unmarked, "pair")} show only how their texts open.`,
    (data.abridged || data.unmarked) && "Long texts are abridged, and search covers only what the page holds.",
  ];
  $("limits").textContent = limits.filter(Boolean).join(" ");
  $("limits").hidden = !$("limits").textContent;
}

// Pairs

function highlighted(text) {
  if (!filter.pattern) return [text];
  return text.split(filter.pattern).map((part, at) => (at % 2 ? element("mark", "", part) : part));
}

// A long stretch is folded, so that the differences are in view.
function folded(text, kind) {
  const characters = [...text];
  if (characters.length < 3 * CONTEXT || filter.pattern?.test(text)) return highlighted(text);
  const head = characters.slice(0, CONTEXT).join("").replace(/\w{1,15}$/, ""); // words stay whole
  const tail = characters.slice(-CONTEXT).join("").replace(/^\w{1,15}/, "");
  const middle = text.slice(head.length, text.length - tail.length);
  const unfold = button("cut", `show ${counted([...middle].length, `${kind} character`)}`, () => unfold.replaceWith(middle));
  return [head, unfold, tail];
}

function markedText(className, text, changeTag) {
  const shown = plain(text).length > LONG ? folded : highlighted;
  const pieces = data.texts[text].map((piece) => {
    const words = piece.slice(1);
    if (piece[0] === "#") return element("span", "cut", `${words} left out`);
    if (piece[0] === "!") return element(changeTag, "", shown(words, "differing"));
    if (piece[0] === "?") return element("span", "harmless", shown(words, "differing"));
    return element("span", piece[0] === "~" ? "moved" : "", shown(words, "shared"));
  });
  // Without a language, a browser may draw Chinese with Japanese glyphs.
  return Object.assign(element("div", className, pieces), { lang: "zh-Hans", dir: "auto" });
}

function sideView(role, [id, origin, title, body], changeTag) {
  return element(
    "div",
    "side",
    element("p", "hint", role, element("span", "id", highlighted(id)), " ", element("span", "origin", origin)),
    data.texts[title].length && markedText("title", title, changeTag),
    markedText("text", body, changeTag),
  );
}

function pairView(pair) {
  const [standing, score, reason, notes, keeper, other] = data.pairs[pair];
  const evidence = notes ?? [["not marked", "Only the openings are shown. es-dedup compare marks any pair."]];
  return element(
    "article",
    `pair ${standing}`,
    element(
      "div",
      "verdict",
      element("span", "badge", BADGES[standing]),
      element("b", "", `score ${score.toFixed(3)}`),
      element("span", "", spoken(reason)),
      element("span", "hint", data.meanings[reason]),
    ),
    element(
      "div",
      "sides",
      sideView("Keeper", keeper, "del"),
      sideView(standing === "duplicate" ? "Duplicate" : "Also kept", other, "ins"),
    ),
    evidence.length &&
      element("dl", "notes", evidence.flatMap(([label, text]) => [element("dt", "", label), element("dd", "", text)])),
  );
}

function groupView([size, members], position) {
  const [id, , title, body] = data.pairs[members[0]][4];
  const name = (plain(title) || plain(body)).slice(0, 100);
  const summary = element("summary", "", element("span", "size", counted(size, "document")), element("span", "id", id));
  summary.append(Object.assign(element("span", "", name), { lang: "zh-Hans" }));
  const group = element("details", "group", summary);
  const fill = () => group.children.length > 1 || group.append(paged("members", members, pairView, 2, 20));
  group.ontoggle = fill;
  if (position === 0) {
    fill();
    group.open = true;
  }
  return group;
}

// Only the items that are asked for are built.
function paged(className, items, view, first, step) {
  let shown = 0;
  const more = button("more", "", () => show(step));
  const list = element("div", className, more);
  function show(count) {
    more.before(...items.slice(shown, shown + count).map((item, at) => view(item, shown + at)));
    shown += count;
    more.textContent = `Show more (${number(items.length - shown)} left)`;
    more.hidden = shown >= items.length;
  }
  show(first);
  return list;
}

// Search

const plainTexts = [];
function plain(text) {
  return (plainTexts[text] ??= data.texts[text].map((piece) => (piece[0] === "#" ? " … " : piece.slice(1))).join(""));
}

const hasId = (pair) => data.pairs[pair].slice(4).some(([id]) => id === filter.words);

function passes(pair) {
  const [, score, reason, , ...sides] = data.pairs[pair];
  const { pattern, bin } = filter;
  if (bin !== null && binOf(score) !== bin) return false;
  if (!pattern || pattern.test(spoken(reason))) return true;
  return sides.some(([id, , title, body]) => pattern.test(id) || pattern.test(plain(title)) || pattern.test(plain(body)));
}

// Searching for 17 finds 170 too, so the document with that very id comes first.
const namedFirst = (items, isNamed) =>
  filter.words ? [...items.filter(isNamed), ...items.filter((item) => !isNamed(item))] : items;
const matching = (pairs) => namedFirst(pairs.filter(passes), hasId);

function showLists() {
  const filtering = filter.pattern || filter.bin !== null;
  $("links").replaceChildren();
  const fill = (name, items, view, first) => {
    const section = $(name);
    const whole = name in LINKS && !filtering ? data.totals[name] : 0;
    const count = number(items.length) + (whole > items.length ? ` of ${number(whole)}` : "");
    section.hidden = !items.length;
    section.querySelectorAll(":scope > div, h2 .count").forEach((old) => old.remove());
    section.querySelector("h2").append(element("span", "count", count));
    section.append(paged("", items, view, first, 20));
  };
  for (const [name, pairs] of Object.entries(data.lists)) fill(name, matching(pairs), pairView, 3);
  const groups = data.groups.map(([size, members]) => [size, matching(members)]).filter(([, members]) => members.length);
  fill("groups", namedFirst(groups, ([, members]) => hasId(members[0])), groupView, 20);

  for (const [name, label] of Object.entries(LINKS)) {
    const target = name === "removed" && $(name).hidden ? "kept" : name;
    if (!$(target).hidden) $("links").append(Object.assign(element("a", "", label), { href: `#${target}` }));
  }
  $("nothing").hidden = $("links").children.length > 0;
  $("nothing").textContent = filtering ? "No pair on this page matches." : "No duplicates were found.";
}

function chooseBin(bin) {
  filter.bin = bin;
  document.querySelectorAll(".bin").forEach((column, at) => column.setAttribute("aria-pressed", at === bin));
  $("range").hidden = bin === null;
  $("range").textContent = `scores ${rangeOf(bin)} ✕`;
  showLists();
}

$("range").onclick = () => chooseBin(null);
$("search").oninput = () => {
  filter.words = $("search").value.trim();
  filter.pattern = filter.words ? new RegExp(`(${filter.words.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")})`, "iu") : null;
  showLists();
  const { bottom } = document.querySelector("header").getBoundingClientRect();
  if (bottom < 0) scrollBy(0, bottom); // back to the first result
};

showTotals();
showHistogram();
showReasons();
showFunnel();
showLimits();
showLists();
