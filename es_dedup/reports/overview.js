// The counts at the top. Each is a link to its list.

const rangeOf = (bin) => say("range", `${(100 * bin) / BINS}%`, `${(100 * (bin + 1)) / BINS}%`);

function totalsView() {
  const { totals } = data;
  const tones = { keepers: "kept", removed: "duplicate", variants: "variant" };
  const always = ["documents", "keepers", "removed", "groups"];
  const counts = [...always, ...["variants", "empty", "rejected"].filter((view) => totals[view])].map((view) => {
    const share = view === "removed" && totals.documents && `${((100 * totals.removed) / totals.documents).toFixed(1)}%`;
    return tile(tones[view], say(view), [number(totals[view]), share && element("small", "", share)], { view });
  });
  return tiles(counts);
}

function histogramView() {
  const { removed, kept } = data.histogram;
  const totals = removed.map((count, bin) => count + kept[bin]);
  const tallest = Math.max(...totals, 1);
  const brief = new Intl.NumberFormat(language, { notation: "compact" });
  const bars = totals.map((total, bin) => {
    if (!total) return element("span", "bin");
    const part = (tone, count) => {
      const bar = element("i", tone);
      bar.style.height = count ? `max(2px, ${(88 * Math.sqrt(total / tallest) * count) / total}%)` : 0;
      return bar;
    };
    const bar = link("bin", { bin }, element("span", "", brief.format(total)), part("kept", kept[bin]), part("duplicate", removed[bin]));
    bar.title = bar.ariaLabel = say("bar", rangeOf(bin), removed[bin], kept[bin]);
    return bar;
  });
  const placed = (className, label, at) => {
    const made = element("span", className, label);
    made.style.left = `${100 * at}%`;
    return made;
  };
  const ticks = [0, 1, 2, 3, 4, 5].map((tick) => placed("tick", `${20 * tick}%`, tick / 5));
  const line = placed(data.threshold < 0.3 ? "threshold low" : "threshold", say("threshold", percent(data.threshold)), data.threshold);
  const keys = [["duplicate", "removed"], ["kept", "keepers"]].map(([tone, name]) => [element("span", `key ${tone}`), say(name)]);
  const chart = Object.assign(element("div", "", bars, ticks, line), { id: "histogram" });
  return figure("scores", say("scores"), chart, element("p", "hint", keys, element("span", "aside", say("scoresHint"))));
}

function countsView(id, caption, rows, describe) {
  const line = ([key, count]) => {
    const [target, name, meaning] = describe(key);
    return Object.assign(link("row", target, element("span", "", name), element("b", "", number(count))), { title: meaning ?? "" });
  };
  return figure(id, caption, rows.length ? paged("", rows, line, 5) : element("p", "hint", say("noneRemoved")));
}

function funnelView() {
  const all = data.funnel[0][1].map((_, stage) => sum(data.funnel.map(([, counts]) => counts[stage])));
  const row = (name, counts, where) => {
    const cells = counts.map((count, stage) => {
      if (!stage) return link("", { view: "documents", ...where }, number(count));
      const gone = element("small", "", ` −${number(counts[stage - 1] - count)}`);
      return link("", { view: "removed", ...(data.stages[stage - 1] !== "other" && { reason: data.stages[stage - 1] }), ...where }, number(count), gone);
    });
    return element("tr", "", [name, ...cells].map((cell) => element("td", "", cell)));
  };
  const heads = [say("class"), say("read"), ...data.stages.map((stage) => (stage === "other" ? say("afterOthers") : stage === "decision" ? say("afterDecisions") : say("after", nameOf(stage))))];
  const table = element("table", "", element("tr", "", heads.map((head) => element("th", "", head))), row(say("allClasses"), all, {}));
  const classes = data.funnel.length > 1 ? [...data.funnel].sort(([, one], [, other]) => other[0] - one[0]) : [];
  const addRows = (count) => {
    const rows = classes.splice(0, count).map(([label, counts]) => row(label || say("noClass"), counts, { label }));
    table.append(...rows);
    Object.assign(more, { textContent: say("showClasses", classes.length), hidden: !classes.length });
    return rows;
  };
  const more = button("plain more", "", () => addRows(20)[0].querySelector("a").focus());
  addRows(classes.length <= 4 ? 4 : 0);
  return figure("funnel", say("funnel"), table, more);
}

function showOverview() {
  $("overview").hidden = Boolean(search.whole);
  const byReason = (view) => (reason) => [{ view, reason }, nameOf(reason), meaningOf(reason)];
  const charts = [
    data.risks.length && countsView("risks", say("checkFirst"), data.risks, (risk) => [{ view: "removed", risk }, say(`${risk}Risk`)]),
    countsView("reasons", say("whyRemoved"), data.reasons, byReason("removed")),
    data.variantReasons.length && countsView("variant-reasons", say("whyKept"), data.variantReasons, byReason("variants")),
    pairs.length && histogramView(),
  ];
  $("overview").replaceChildren(totalsView(), element("div", "charts", charts), data.funnel.length ? funnelView() : "");
}
