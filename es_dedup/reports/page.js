// The report as a whole.

function whyNothing() {
  const listsAll = documents.length + data.totals.rejected === data.totals.documents;
  if (state.view === "rejected") return "rejectedHint";
  if (state.view === "conflicts") return "noConflicts";
  if ("undecided" in state && !search.whole) return "allDecided";
  if (search.whole) return !documents.length && !listsAll ? "notInPairs" : listsAll && !data.abridged && !data.unmarked ? "unknown" : "notOnPage";
  if (state.view in DOCUMENT_LISTS && !documents.length && !listsAll) return "notListed";
  return state.view || filtersOf(state).length ? "emptyList" : "noDuplicates";
}

function showNotices(sections) {
  const notice = (id, ...children) => Object.assign(element("p", "notice", children), { id });
  const chips = filtersOf(state).map((name) => link("chip", without(name), `${FILTERS[name][1](state[name])} ✕`));
  const hidden = countHidden(sections);
  const limits = [
    lists.removed.length < data.totals.removed && say("rationed", lists.removed.length),
    data.unmarked && say("unmarked", data.unmarked),
  ].filter(Boolean);
  const hasPairs = sections.some(([, , view]) => view !== documentView);
  const notices = [
    choiceNoticesView(),
    chips.length && element("p", "legend", chips),
    hasPairs && element("div", "legends", legendView(Object.keys(MARKS)), keysView()),
    hidden && notice("hidden", say("hidden", hidden), " ", link("", { q: state.q }, say("showAll"))),
    !sections.length && !hidden && notice("nothing", say(whyNothing())),
    limits.length && Object.assign(element("p", "hint", limits.join(" ")), { id: "limits" }),
  ];
  $("notices").replaceChildren(...notices.filter(Boolean));
}

function showTabs() {
  const countView = (view) => live(element("span", "count"), (made) => (made.textContent = number(data.totals[view] ?? chosen().length)));
  const views = ["", "removed", "variants", "spared", "kept", "groups", "choices"].filter((view) => data.totals[view] !== 0);
  const tab = (view) => {
    const target = { ...(view && { view }), ...(state.q && view !== "choices" && { q: state.q }) };
    const made = link("", target, say(view || "all"), view && countView(view));
    made.dataset.view = view;
    if (view === (state.view ?? "")) made.ariaCurrent = "page";
    return made;
  };
  $("tabs").replaceChildren(...views.map(tab));
}

function draw() {
  if (!VIEWS.includes(state.view)) delete state.view;
  const sections = sectionsOf(state);
  const place = placeToKeep();
  showOverview();
  showTabs();
  showNotices(sections);
  $("lists").replaceChildren(...sections.map((section) => sectionView(section, place)));
  showChoices();
  returnTo(place);
}

loadChoices();
startPage({
  title: "title",
  source: () => [fileNames(data.inputs), data.index && say("index", data.index)].filter(Boolean).join(" → "),
  about: () => [say("settings", data.method, String(data.threshold))],
  searches: true,
  draw,
});
