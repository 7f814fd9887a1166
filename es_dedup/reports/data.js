"use strict";
// The data that contents.py writes, and what all parts of the page use.
// Users' text enters the page only as text nodes.

const $ = (id) => document.getElementById(id);
const data = JSON.parse($("data").textContent);
$("data").remove();

const sideOf = ([id, fingerprint, file, line, title, body, answer]) => ({ id, fingerprint, file, line, title, body, answer });
const pairs = data.pairs.map(([standing, score, reason, risks, label, notes, naming, keeper, own]) => ({
  standing, score, reason, risks, label, notes, naming, keeper: sideOf(keeper), own: sideOf(own),
}));
const lists = Object.fromEntries(Object.entries(data.lists).map(([name, all]) => [name, all.map((at) => pairs[at])]));
const groups = data.groups.map(([size, members]) => ({ size, members: members.map((at) => pairs[at]) }));
const documents = data.documents.map(([id, fate, label, isPaired, title, text]) => ({ id, fate, label, isPaired, title, text }));

const BINS = data.histogram.removed.length;
const binOf = (score) => Math.min(Math.max(Math.ceil(score * BINS - 1e-9) - 1, 0), BINS - 1);
const sum = (values) => values.reduce((total, value) => total + value, 0);

// texts.py describes the pieces. An option's letter and a cut's size are not the author's words.
function written(piece) {
  if (piece[0] === "$") return data.formulas[piece.slice(1)][0];
  return piece[0] === "@" ? "" : piece[0] === "#" ? " … " : piece.slice(1);
}
const plainTexts = [];
const plain = (text) => (plainTexts[text] ??= data.texts[text].map(written).join(""));

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  for (const child of children.flat(Infinity)) if (child) made.append(child);
  return made;
}

const button = (className, label, onclick) => Object.assign(element("button", className, label), { onclick });

// Without a language, a browser may draw Chinese with Japanese glyphs.
const usersText = (tag, className, ...children) => Object.assign(element(tag, className, ...children), { lang: "zh-Hans", dir: "auto" });

function focus(target, options) {
  target.tabIndex = -1;
  target.focus(options);
}

// A browser may refuse storage to a local file.
const storage = {
  works: true,
  read(key) {
    try {
      return JSON.parse(localStorage.getItem(`es-dedup:${key}`));
    } catch {
      return null;
    }
  },
  write(key, value) {
    try {
      localStorage.setItem(`es-dedup:${key}`, JSON.stringify(value));
    } catch {
      storage.works = false;
    }
  },
};
