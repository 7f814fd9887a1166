// Which lists are shown.

const PAIR_LISTS = Object.keys(lists);
const DOCUMENT_LISTS = { documents: () => true, keepers: (each) => each.fate !== "duplicate", empty: (each) => each.fate === "empty" };
const VIEWS = [...PAIR_LISTS, ...Object.keys(DOCUMENT_LISTS), "groups", "choices", "conflicts", "rejected"];
const FILTERS = {
  reason: [(pair, reason) => pair.reason === reason, nameOf],
  extent: [(pair, extent) => pair.extent === extent, (extent) => (known(WORDS, `${extent}Extent`) ? say(`${extent}Extent`) : extent)],
  risk: [(pair, risk) => pair.risks?.includes(risk), (risk) => (known(WORDS, `${risk}Risk`) ? say(`${risk}Risk`) : risk)],
  bin: [(pair, bin) => binOf(pair.score) === Number(bin), (bin) => say("similarity", rangeOf(Number(bin)))],
  label: [(item, label) => item.label === label, (label) => label || say("noClass")],
  undecided: [(pair) => pair.own && !decisionOn(pair), () => say("undecided")],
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
  const sections = names.map((name) => {
    if (name === "choices") return [name, chosen(), chosenView];
    if (name === "conflicts") return [name, [...new Set(conflicts().flatMap((key) => [removing.get(key)[0], keeping.get(key)[0]]))], chosenView];
    if (name in lists) return [name, first(first(lists[name].filter(isFound), pairIsNamed), (pair) => isNamed(pair.own)), pairView];
    if (name === "groups") {
      const found = groups.filter((group) => group.members.some(isFound));
      const whole = found.map(({ size, members }) => ({ size, members: first(first(members, isFound), (pair) => isNamed(pair.own)) }));
      return [name, first(whole, (group) => pairIsNamed(group.members[0])), groupView];
    }
    const isListed = state.view ? (DOCUMENT_LISTS[name] ?? (() => false)) : (each) => !each.isPaired;
    return [name, first(documents.filter((each) => isListed(each) && passes(each) && documentMatches(each)), isNamed), documentView];
  });
  const full = sections.filter(([, items]) => items.length);
  const starting = (role) => ([, [item]]) => {
    const pair = item.members?.[0] ?? item;
    return isNamed(pair[role] ?? pair);
  };
  return first(first(full, starting("keeper")), starting("own"));
}

const without = (name) => Object.fromEntries(Object.entries(state).filter(([key]) => key !== name));

// The variants by kind, each of which can be decided at once.
function kindsView(variants) {
  const kinds = grouped(variants, (pair) => `${pair.reason} ${pair.extent}`);
  const row = ([, some]) => {
    const [{ reason, extent }, typical] = [some[0], some[some.length >> 1]];
    const name = link("", { ...state, view: "variants", reason, extent }, nameOf(reason), extent !== "one" && [" ", element("small", "", say(`${extent}Extent`))]);
    const [, change] = typical.notes?.find(([kind]) => kind === reason) ?? [];
    const about = element("div", "", Object.assign(name, { title: meaningOf(reason) ?? "" }), change && usersText("p", "hint", say("example"), changeOf(change)));
    return element("div", "kind", element("b", "", number(some.length)), about, bulkView(some));
  };
  return kinds.length > 1 && figure("kinds", say("kinds"), paged("", kinds, row, 6));
}

// Narrows a list of pairs, and decides what is left of it.
function toolsView(name, items) {
  const undecided = Object.assign(element("input"), { type: "checkbox", id: `undecided-${name}`, checked: "undecided" in state });
  undecided.onchange = () => go(undecided.checked ? { ...state, undecided: 1 } : without("undecided"));
  const classes = grouped(items, (pair) => pair.label);
  const select = element("select", "plain", element("option", "", say("everyClass")), classes.map(([label, some]) => element("option", "", `${label || say("noClass")} (${number(some.length)})`)));
  select.ariaLabel = say("class");
  select.onchange = () => go({ ...state, label: classes[select.selectedIndex - 1][0] });
  return element("div", "list-tools", element("label", "", undecided, say("undecided")), classes.length > 1 && select, bulkView(items));
}

function sectionView([name, items, view], place) {
  const isNarrowed = Boolean(search.whole || filtersOf(state).length);
  const whole = isNarrowed ? 0 : data.totals[name];
  const count = whole > items.length ? say("of", items.length, whole) : number(items.length);
  const heading = element("h2", "", say(name), element("span", "count", count));
  const hint = known(WORDS, `${name}Hint`) && element("p", "hint", say(`${name}Hint`));
  const hasTools = view === pairView && (state.view || isNarrowed) && items.length > 1;
  const tools = hasTools && [toolsView(name, items), name === "variants" && !search.whole && kindsView(items)];
  const atFirst = view === documentView || view === groupView ? 20 : state.view ? 10 : 3;
  const at = view === documentView ? -1 : positionIn(name, items, place);
  const start = at > 20 ? at - 5 : 0;
  const itemView = view === groupView ? (group, position) => groupView(group, position === at || position < (search.whole ? 3 : 1)) : view;
  const list = paged("items", items, itemView, Math.max(at - start, 0) + atFirst, start);
  return Object.assign(element("section", "", heading, hint, tools, list), { id: name });
}

// The matches that would be shown with no filter, and are not.
function countHidden(sections) {
  if (!search.whole || !(state.view || filtersOf(state).length)) return 0;
  const found = ([, items]) => items.flatMap((item) => item.members?.filter(pairMatches) ?? [item]);
  const ids = (all) => new Set(all.flatMap(found).map((item) => (item.own ?? item).id));
  const shown = ids(sections);
  return [...ids(sectionsOf({}))].filter((id) => !shown.has(id)).length;
}
