// Which lists are shown.

const PAIR_LISTS = Object.keys(lists);
const DOCUMENT_LISTS = { documents: () => true, keepers: (each) => each.fate !== "duplicate", empty: (each) => each.fate === "empty" };
const VIEWS = [...PAIR_LISTS, ...Object.keys(DOCUMENT_LISTS), "groups", "choices", "rejected"];
const FILTERS = {
  reason: [(pair, reason) => pair.reason === reason, nameOf],
  risk: [(pair, risk) => pair.risks?.includes(risk), (risk) => (known(WORDS, `${risk}Risk`) ? say(`${risk}Risk`) : risk)],
  bin: [(pair, bin) => binOf(pair.score) === Number(bin), (bin) => say("similarity", rangeOf(Number(bin)))],
  label: [(item, label) => item.label === label, (label) => label || say("noClass")],
};

const foldedId = (named) => (named.foldedId ??= fold(named.id));
const sideMatches = (side) => holdsAll(foldedId(side), folded(side.title), folded(side.body));
const pairMatches = (pair) => !search.whole || sideMatches(pair.own) || sideMatches(pair.keeper);
const documentMatches = (each) => !search.whole || holdsAll(foldedId(each), (each.folded ??= fold(`${each.title}\n${each.text}`)));
const isNamed = (named) => foldedId(named) === search.whole;
const pairIsNamed = (pair) => isNamed(pair.own) || isNamed(pair.keeper);

// Searching for 17 finds 170 too, so the document with that very id comes first.
const first = (items, comesFirst) => (search.whole ? [...items.filter(comesFirst), ...items.filter((item) => !comesFirst(item))] : items);

const filtersOf = (state) => Object.keys(FILTERS).filter((name) => name in state);

// The items of each list that a state shows, and how to draw them.
function sectionsOf(state) {
  const filters = filtersOf(state);
  const passes = (item) => filters.every((name) => FILTERS[name][0](item, state[name]));
  const isFound = (pair) => passes(pair) && pairMatches(pair);
  let names = [state.view];
  if (!state.view) names = search.whole ? ["groups", ...PAIR_LISTS.slice(1), "documents"] : [...PAIR_LISTS, ...(filters.length ? [] : ["groups"])];
  return names.map((name) => {
    if (name === "choices") return [name, chosen(), chosenView];
    if (name in lists) return [name, first(lists[name].filter(isFound), pairIsNamed), pairView];
    if (name === "groups") {
      const found = groups.filter((group) => group.members.some(isFound));
      const whole = found.map(({ size, members }) => ({ size, members: first(first(members, isFound), (pair) => isNamed(pair.own)) }));
      return [name, first(whole, (group) => pairIsNamed(group.members[0])), groupView];
    }
    const isListed = state.view ? (DOCUMENT_LISTS[name] ?? (() => false)) : (each) => !each.isPaired;
    return [name, first(documents.filter((each) => isListed(each) && passes(each) && documentMatches(each)), isNamed), documentView];
  });
}

function sectionView([name, items, view]) {
  const whole = search.whole || filtersOf(state).length ? 0 : data.totals[name];
  const count = whole > items.length ? say("of", items.length, whole) : number(items.length);
  const heading = element("h2", "", say(name), element("span", "count", count));
  const hint = known(WORDS, `${name}Hint`) && element("p", "hint", say(`${name}Hint`));
  const atFirst = view === documentView || view === groupView ? 20 : state.view ? 10 : 3;
  return Object.assign(element("section", "", heading, hint, paged("", items, view, atFirst)), { id: name });
}

// The matches that would be shown with no filter, and are not.
function countHidden(sections) {
  if (!search.whole || !(state.view || filtersOf(state).length)) return 0;
  const found = ([, items]) => items.flatMap((item) => item.members?.filter(pairMatches) ?? [item]);
  const ids = (all) => new Set(all.flatMap(found).map((item) => (item.own ?? item).id));
  const shown = ids(sections);
  return [...ids(sectionsOf({}))].filter((id) => !shown.has(id)).length;
}

function whyNothing() {
  const listsAll = documents.length + data.totals.rejected === data.totals.documents;
  if (state.view === "rejected") return "rejectedHint";
  if (search.whole) return !documents.length && !listsAll ? "notInPairs" : listsAll && !data.abridged && !data.unmarked ? "unknown" : "notOnPage";
  if (state.view in DOCUMENT_LISTS && !documents.length && !listsAll) return "notListed";
  return state.view || filtersOf(state).length ? "emptyList" : "noDuplicates";
}

function showNotices(sections) {
  const notice = (id, ...children) => Object.assign(element("p", "notice", children), { id });
  const without = (name) => Object.fromEntries(Object.entries(state).filter(([key]) => key !== name));
  const chips = filtersOf(state).map((name) => link("chip", without(name), `${FILTERS[name][1](state[name])} ✕`));
  const hidden = countHidden(sections);
  const limits = [
    lists.removed.length < data.totals.removed && say("rationed", lists.removed.length),
    data.unmarked && say("unmarked", data.unmarked),
  ].filter(Boolean);
  const hasPairs = sections.some(([, , view]) => view !== documentView);
  const notices = [
    chips.length && element("p", "legend", chips),
    hasPairs && legendView(Object.keys(MARKS)),
    hidden && notice("hidden", say("hidden", hidden), " ", link("", { q: state.q }, say("showAll"))),
    !sections.length && !hidden && notice("nothing", say(whyNothing())),
    limits.length && Object.assign(element("p", "hint", limits.join(" ")), { id: "limits" }),
  ];
  $("notices").replaceChildren(...notices.filter(Boolean));
}

function showTabs() {
  const counts = { ...data.totals, choices: chosen().length };
  const views = ["", "removed", "variants", "spared", "kept", "groups", "choices"].filter((view) => counts[view] !== 0 || view === "choices");
  const tab = (view) => {
    const target = { ...(view && { view }), ...(state.q && view !== "choices" && { q: state.q }) };
    const made = link("", target, say(view || "all"), view && element("span", "count", number(counts[view])));
    made.dataset.view = view;
    if (view === (state.view ?? "")) made.ariaCurrent = "page";
    return made;
  };
  $("tabs").replaceChildren(...views.map(tab));
}

function draw() {
  if (!VIEWS.includes(state.view)) delete state.view;
  const sections = sectionsOf(state).filter(([, items]) => items.length);
  showOverview();
  showTabs();
  showNotices(sections);
  $("lists").replaceChildren(...sections.map(sectionView));
  showChoices();
}

addEventListener("storage", () => {
  loadChoices();
  showChoices();
});

loadChoices();
startPage({
  title: "title",
  source: () => [fileNames(data.inputs), data.index && say("index", data.index)].filter(Boolean).join(" → "),
  about: () => [say("settings", data.method, String(data.threshold))],
  searches: true,
  draw,
});
