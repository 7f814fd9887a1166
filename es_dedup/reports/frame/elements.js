"use strict";
// The page's data, and what its elements are made with. Users' text enters only as text nodes.

const $ = (id) => document.getElementById(id);
const [common, data] = JSON.parse($("data").textContent);
$("data").remove();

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

const figure = (id, caption, ...children) => Object.assign(element("figure", "", element("figcaption", "", caption), children), { id });

// A count at the top of a page. With a `target`, it is a link to its list.
function tile(tone, label, value, target) {
  const children = [element("span", "", label), element("b", "", value)];
  return target ? link(tone, target, children) : element("div", tone, children);
}
const tiles = (...all) => Object.assign(element("div", "", all), { id: "totals" });

// Only the items that are asked for are built: at first `count` of them, from `start` on.
function paged(className, items, view, count, start = 0) {
  let end = start;
  const views = (from, to) => items.slice(from, to).map((item, at) => view(item, from + at));
  const earlier = button("plain earlier", "", () => {
    const to = start;
    start = Math.max(start - 20, 0);
    focus(add(earlier, "after", views(start, to)).at(-1));
  });
  const later = button("plain more", "", () => focus(add(later, "before", views(end, (end += 20)))[0]));
  const list = element("div", className, start > 0 && earlier, later);
  function add(beside, side, made) {
    beside[side](...made);
    Object.assign(earlier, { textContent: say("showEarlier", start), hidden: !start });
    Object.assign(later, { textContent: say("showMore", items.length - end), hidden: end >= items.length });
    return made;
  }
  add(later, "before", views(start, (end += count)));
  return list;
}
