// Each query, then its documents by rank, each with its passages beside the query's.

addWords({
  title: ["Query results", "检索结果"],
  threshold: ["threshold {}", "阈值 {}"],
  all: ["Queries", "全部查询"],
  matched: ["With a match", "有匹配"],
  unmatched: ["With no match", "无匹配"],
  query: ["Query", "查询"],
  stored: ["Stored", "库中文档"],
  duplicate: ["Duplicate", "重复"],
  variant: ["Variant", "相似但有差异"],
  match: ["Match", "匹配"],
  partly: ["Some passages match", "部分句子匹配"],
  near: ["Near, no match", "接近，未匹配"],
  onlyNearest: ["No document reaches the threshold of {} in a whole section. These are the nearest: read them before you call the text new.", "没有文档的整个部分达到阈值 {}。以下是最接近的文档，请看过之后再下结论。"],
  lowerMatches: ["Others reach the threshold, but rank lower. A higher --top shows them.", "还有文档达到阈值，但排名靠后。加大 --top 可以看到。"],
  nothing: ["No stored document matches as a whole. es-dedup check looks for copied passages.", "库中没有整篇匹配的文档。要查找抄录的段落，请用 es-dedup check。"],
  claim: ["claim {}", "权利要求 {}"],
  byClaim: ["Claim by claim", "逐项权利要求"],
  otherClaims: ["A claim that is not listed has no matching sentence in these documents.", "未列出的权利要求，在这些文档中没有匹配的句子。"],
  offsets: ["{}, characters {} to {}", "{} 第 {} 至 {} 字"],
  queriesLeftOut: ["This page has the first {} queries. --json gives them all.", "本页只列出前 {} 条查询，完整结果请用 --json。"],
});

const TONES = { duplicate: "duplicate", variant: "variant", match: "kept", partly: "kept", near: "near" };
const hasMatch = (query) => query.matches > 0;
const VIEWS = { all: () => true, matched: hasMatch, unmatched: (query) => !hasMatch(query) };
const named = (each) => [usersText("span", "id", highlighted(each.id)), usersText("span", "title", highlighted(each.title))];

function isFound(query) {
  const names = [query, ...query.documents].map((each) => fold(`${each.id} ${each.title}`));
  const passages = query.documents.flatMap((each) => each.pairs.map((pair) => folded(pair.source_text)));
  return holdsAll(...names, folded(query.text), ...passages);
}

// `prefix` is "" for the query's side of a pair, and "source_" for the stored document's.
function sideView(pair, prefix) {
  const [claim, field, start, end, text] = ["claim", "field", "start", "end", "text"].map((key) => pair[prefix + key]);
  const notes = [claim && element("b", "", say("claim", claim)), field && element("span", "", say("offsets", field, start, end))];
  const score = prefix && "score" in pair && element("span", "", say("similarity", percent(pair.score)));
  const label = element("p", "hint", element("span", "", say(prefix ? "stored" : "query")), notes, score);
  return element("div", "side", label, markedText("text", text, prefix ? "del" : "ins"));
}

function documentView(found, at) {
  const reason = ["duplicate", "variant"].includes(found.kind) || !["section", "below_threshold"].includes(found.reason);
  const verdict = element(
    "div",
    "verdict",
    element("b", "", `${at + 1}.`),
    named(found),
    element("span", "badge", say(found.kind)),
    element("span", "hint", say("similarity", percent(found.score))),
    reason && element("span", "hint", nameOf(found.reason)),
  );
  const pairView = (pair) => element("div", "sides", sideView(pair, "source_"), sideView(pair, ""));
  return element("article", `pair ${TONES[found.kind]}`, verdict, paged("", found.pairs, pairView, 10));
}

// For each claim, the documents that have a passage of it.
function claimsView(query, views) {
  const claims = new Map();
  query.documents.forEach((found, at) => {
    for (const { claim, score } of found.pairs.filter((pair) => pair.claim && pair.matches)) {
      if (!claims.has(claim)) claims.set(claim, new Map());
      claims.get(claim).set(at, Math.max(score, claims.get(claim).get(at) ?? 0));
    }
  });
  const chip = ([at, score]) => button("chip", `${query.documents[at].id} · ${percent(score)}`, () => focus(views[at]));
  const row = ([claim, scores]) => element("div", "claim", element("b", "", say("claim", claim)), [...scores].map(chip));
  const rows = [...claims].sort(([first], [second]) => first - second).map(row);
  return rows.length > 0 && element("div", "card", element("b", "", say("byClaim")), rows, element("p", "hint", say("otherClaims")));
}

function queryView(query) {
  const views = query.documents.map(documentView);
  const notice = views.length ? !hasMatch(query) && say("onlyNearest", String(data.threshold)) : say("nothing");
  return element(
    "section",
    "",
    element("h2", "", say("query"), named(query)),
    Object.assign(markedText("text card asked", query.text, "ins"), { tabIndex: 0 }),
    notice && element("p", "notice", notice),
    claimsView(query, views),
    views,
    query.matches > query.documents.filter((each) => !["partly", "near"].includes(each.kind)).length && element("p", "hint", say("lowerMatches")),
  );
}

function draw() {
  const counts = { all: data.asked, matched: data.matched, unmatched: data.asked - data.matched };
  const shown = data.queries.filter(known(VIEWS, state.view ?? "") ?? VIEWS.all).filter(isFound);
  const each = Object.entries(counts).map(([view, count]) => tile(view === "matched" ? "kept" : "", say(view), number(count), { view }));
  $("overview").replaceChildren(data.asked > 1 ? tiles(each) : "");
  $("notices").replaceChildren(data.queries.length < data.asked ? element("p", "notice", say("queriesLeftOut", data.queries.length)) : "");
  $("lists").replaceChildren(shown.length ? legendView() : "", shown.length ? paged("", shown, queryView, 10) : element("p", "hint", say("emptyList")));
}

startPage({ title: "title", source: () => say("index", data.index), about: () => [say("threshold", String(data.threshold))], searches: true, draw });
