// The heading, the switch of language, the search box, and the address.
// What a page shows is in its address, so that Back and a reload find it again.

let state = {}; // the parts of the address; `q` is the search
let page;

function go(target, change = "pushState") {
  history[change](null, "", `#${new URLSearchParams(target)}`);
  show();
}

// Draws the page again with `target` as its state.
function link(className, target, ...children) {
  const onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(target);
    $("main").focus({ preventScroll: true });
    $("main").scrollIntoView();
  };
  return Object.assign(element("a", className, ...children), { href: `#${new URLSearchParams(target)}`, onclick });
}

// A message that stays at the foot of the window until it is closed.
function tell(...message) {
  const close = button("plain", say("close"), () => ($("message").hidden = true));
  $("message").replaceChildren(...message.flat().filter(Boolean), close);
  $("message").hidden = false;
}

function show() {
  state = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  if ($("search").value !== (state.q ?? "")) $("search").value = state.q ?? "";
  setSearch(state.q ?? "");
  document.documentElement.lang = language === "zh" ? "zh-Hans" : "en";
  document.title = [say(page.title), page.source()].filter(Boolean).join(" · ");
  $("heading").textContent = say(page.title);
  $("run").replaceChildren(element("b", "", page.source()), ...[dateOf(common.date), ...page.about()].map((each) => element("span", "", each)));
  $("search").ariaLabel = say("search");
  $("search").placeholder = say(innerWidth < 560 ? "shortSearch" : "search");
  $("language").textContent = say("otherLanguage");
  page.draw();
}

// A new search looks in every view, and is one step for Back however it is typed.
function onSearch(event) {
  if (event.isComposing) return;
  const { view, q, ...filters } = state;
  go({ ...(q && view && { view }), ...filters, ...($("search").value && { q: $("search").value }) }, q ? "replaceState" : "pushState");
  scrollTo(0, 0);
}

// `title` names a word. `source()` says what was read, and `about()` lists more about the run.
// `draw()` fills #overview, #tabs, #notices and #lists: at the start, and when the language or `state` changes.
function startPage({ title, source = () => "", about = () => [], searches = false, draw }) {
  page = { title, source, about, draw };
  $("search").hidden = !searches;
  $("search").addEventListener("input", onSearch);
  $("search").addEventListener("compositionend", onSearch);
  $("language").onclick = () => {
    language = language === "zh" ? "en" : "zh";
    storage.write("language", language);
    show();
  };
  addEventListener("popstate", show);
  show();
}
