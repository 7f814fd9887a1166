// Each story with its timeline, and a count of who was first for each field that was named.

addWords({
  title: ["Stories", "同题报道"],
  stories: ["Stories", "报道主题"],
  copies: ["Copies", "转载"],
  versions: ["Versions", "改写"],
  firsts: ["First", "首发"],
  first: ["first", "首发"],
  copy: ["copy", "转载"],
  version: ["version", "改写"],
  since: ["from {}", "自 {}"],
  until: ["until {}", "至 {}"],
  minutesLater: ["{} min later", "晚 {} 分钟"],
  hoursLater: ["{} h later", "晚 {} 小时"],
  daysLater: ["{} days later", "晚 {} 天"],
  newText: ["{} new", "新增 {}"],
  basedOn: ["based on {}", "依据 {}"],
  noValue: ["(none)", "（空）"],
  noneFound: ["No story has these words.", "没有找到含这些词的报道。"],
});

const TONES = { first: "kept", copy: "duplicate", version: "variant" };
const MOST_VALUES = 10; // rows in a field's table
const members = data.stories.flat();
const counted = (some, relation) => some.filter((each) => each.relation === relation).length;

function later(hours) {
  if (hours === null) return "";
  if (hours < 1) return say("minutesLater", Math.round(60 * hours));
  return hours < 48 ? say("hoursLater", Math.round(hours)) : say("daysLater", Math.round(hours / 24));
}

// Who was first, who copied and who rewrote, by the values of one field.
function fieldView(name, place) {
  const byValue = new Map();
  for (const each of members) {
    const value = each.fields[place];
    (byValue.get(value) ?? byValue.set(value, []).get(value)).push(each);
  }
  if (byValue.size > members.length / 1.25 && members.length > MOST_VALUES) return null; // such as addresses
  const rows = [...byValue].sort(([, a], [, b]) => b.length - a.length).slice(0, MOST_VALUES);
  const rowView = ([value, some]) =>
    element("tr", "", usersText("td", "", value ? link("", { q: value }, value) : say("noValue")), Object.keys(TONES).map((relation) => element("td", "", number(counted(some, relation)))));
  const head = element("tr", "", ["", say("firsts"), say("copies"), say("versions")].map((label) => element("th", "", label)));
  return figure(`field${place}`, usersText("span", "", name), element("table", "", head, rows.map(rowView)));
}

// A dot for each dated document, placed by its time.
function timelineView(story) {
  const dated = story.filter((each) => each.moment !== null);
  const [start, end] = [dated[0], dated.at(-1)];
  if (!start || start.moment === end.moment) return null;
  const dots = dated.map((each) => {
    const dot = Object.assign(element("i", TONES[each.relation]), { title: `${each.date} ${each.title}` });
    dot.style.setProperty("--at", (each.moment - start.moment) / (end.moment - start.moment));
    return dot;
  });
  const ends = element("div", "ends hint", element("span", "", start.date), element("span", "", end.date));
  return element("div", "timeline", Object.assign(element("div", "axis", dots.reverse()), { ariaHidden: "true" }), ends);
}

function memberView(member) {
  const facts = [later(member.hours_later), member.new !== null && say("newText", percent(member.new))];
  const line = [
    element("span", `badge ${TONES[member.relation]}`, say(member.relation)),
    element("span", "when", member.date),
    usersText("span", "what", highlighted(member.title), member.fields.filter(Boolean).map((value) => element("b", "", highlighted(value)))),
    element("span", "hint", facts.filter(Boolean).map((fact) => element("span", "", fact)), usersText("span", "", highlighted(member.id))),
  ];
  if (!member.texts) return element("div", "member", element("div", "line", line));
  const view = element("details", "member", element("summary", "line", line));
  const side = (label, text, tag) => element("div", "side", usersText("p", "hint", label), markedText("text", text, tag));
  const fill = () => view.append(element("div", "sides", side(say("basedOn", member.based_on), member.texts[0], "del"), side(member.id, member.texts[1], "ins")));
  view.addEventListener("toggle", fill, { once: true });
  return view;
}

function storyView({ story, rank }) {
  const heading = usersText("h2", "", `${rank}. `, highlighted(story[0].title), element("span", "count", say("size", story.length)));
  return element("article", "card story", heading, timelineView(story), paged("", story, memberView, 12));
}

const isSought = (member) => holdsAll(...[member.title, member.id, ...member.fields].map(fold), ...(member.texts ?? []).map(folded));

function draw() {
  const totals = tiles(
    tile("", say("documents"), number(data.documents)),
    tile("kept", say("stories"), number(data.stories.length)),
    tile("duplicate", say("copies"), number(counted(members, "copy"))),
    tile("variant", say("versions"), number(counted(members, "version"))),
  );
  $("overview").replaceChildren(totals, element("div", "charts", data.fields.map(fieldView)));
  const found = data.stories.map((story, at) => ({ story, rank: at + 1 })).filter(({ story }) => !search.whole || story.some(isSought));
  $("lists").replaceChildren(found.length ? paged("", found, storyView, 20) : element("p", "hint", say(search.whole ? "noneFound" : "emptyList")));
}

startPage({
  title: "title",
  source: () => (data.index_name ? say("index", data.index_name) : fileNames(data.inputs)),
  about: () => ["since", "until"].filter((name) => data[name]).map((name) => say(name, data[name])),
  searches: true,
  draw,
});
