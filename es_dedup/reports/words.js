// What the page says, in English and in Chinese. The reasons are in reasons.tsv.

const WORDS = {
  title: ["Duplicate report", "查重报告"],
  otherLanguage: ["中文", "English"],
  index: ["index {}", "索引 {}"],
  moreInputs: ["{} and {} more", "{} 等（另有 {} 个）"],
  settings: ["method {}, threshold {}", "方法 {}，阈值 {}"],
  shortSearch: ["Search", "搜索"],
  search: ["Search ids, titles and texts", "搜索编号、标题或正文"],

  documents: ["Documents", "全部文档"],
  keepers: ["Kept", "保留"],
  removed: ["Removed", "删除"],
  groups: ["Groups", "重复组"],
  variants: ["Similar, but kept", "相似但保留"],
  spared: ["Kept for another reason", "因其他原因保留"],
  kept: ["Less similar, kept", "不够相似，保留"],
  empty: ["Empty, kept", "没有内容，保留"],
  rejected: ["Could not be read", "无法读取"],
  choices: ["My choices", "我的决定"],
  all: ["Overview", "总览"],
  removedHint: [
    "The riskiest first: another answer, another title, a low similarity. To save one, choose “Keep both”.",
    "最可能删错的排在前面：答案不同、标题不同、相似度低。要留下某一篇，请点“两篇都保留”。",
  ],
  variantsHint: ["They are alike, but differ in something that matters.", "两篇很像，但有实质性的不同。"],
  sparedHint: ["They are alike enough, but a rule or a person keeps both.", "相似度已超过阈值，但按规则或人工决定都保留。"],
  keptHint: ["The most similar first, then a sample of the rest.", "先列出最相似的，其余抽样列出。"],
  groupsHint: ["Each kept document with its removed copies, the largest group first.", "每组是保留的一篇和被删除的重复文档，大的组在前。"],
  choicesHint: ["They take effect once you save them and run again with that file.", "保存为文件并用它重新运行后，这些决定才会生效。"],

  scores: ["How similar the compared pairs are", "相似度分布"],
  scoresHint: ["Click a bar to list its pairs.", "点击柱形可查看对应的文档。"],
  range: ["{} to {}", "{} 至 {}"],
  bar: ["{}: {} removed, {} kept", "{}：删除 {}，保留 {}"],
  threshold: ["threshold {}", "阈值 {}"],
  whyRemoved: ["Why documents were removed", "删除的原因"],
  whyKept: ["Why similar ones were kept", "相似却保留的原因"],
  checkFirst: ["Check these removals first", "请先核对这些删除"],
  noneRemoved: ["Nothing was removed.", "没有删除任何文档。"],
  funnel: ["What is left after each pass", "每一轮之后剩下的文档"],
  class: ["Class", "分类"],
  read: ["Read", "读入"],
  after: ["After “{}”", "去除“{}”后"],
  allClasses: ["All", "全部"],
  noClass: ["(none)", "（未分类）"],
  showClasses: ["Show {} classes", "显示 {} 个分类"],
  answerRisk: ["another answer", "答案不同"],
  titleRisk: ["another title", "标题不同"],
  rewordedRisk: ["other wording", "文字有改动"],

  duplicateBadge: ["Removed", "已删除"],
  variantBadge: ["Both kept", "都保留"],
  keptBadge: ["Both kept", "都保留"],
  similarity: ["similarity {}", "相似度 {}"],
  keptRole: ["Kept", "保留"],
  emptyRole: ["Kept, empty", "保留（没有内容）"],
  duplicateRole: ["Removed", "删除"],
  alsoKept: ["Also kept", "也保留"],
  line: ["{}, line {}", "{} 第 {} 行"],
  answer: ["Answer: ", "答案："],
  noText: ["(no text)", "（没有正文）"],
  unfold: ["show {} more characters", "展开 {} 字"],
  leftOut: ["{} characters left out", "此处略去 {} 字"],
  harmless: ["{} (harmless)", "{}（无影响）"],
  nothing: ["(nothing)", "（无）"],
  openings: ["Only the openings are shown. es-dedup compare marks any pair.", "只显示了开头。可用 es-dedup compare 查看全部差异。"],
  overruled: ["Our own reason", "自动判定的原因"],
  field: ["Field", "字段"],
  rule: ["What differs", "不同之处"],
  days: ["Days apart", "相隔天数"],
  unmatched: ["With no counterpart", "没有对应的部分"],
  onlyKept: ["only in the first", "仅前一篇有"],
  onlyOther: ["only in the second", "仅后一篇有"],
  moved: ["moved", "位置不同"],
  didNotDecide: ["differs, but did not decide", "不同，但不影响结果"],
  size: ["{} documents", "共 {} 篇"],
  showMore: ["Show more ({} left)", "显示更多（还有 {} 条）"],
  of: ["{} of {}", "{} / {}"],

  yourChoice: ["Your choice", "你的决定"],
  keep: ["Keep both", "两篇都保留"],
  duplicate: ["Remove the second", "删除后一篇"],
  keepChosen: ["keep", "保留"],
  duplicateChosen: ["remove, as a copy of {}", "删除（与 {} 重复）"],
  takeBack: ["Take back", "撤销"],
  save: ["Save choices ({})", "保存决定（{}）"],
  saved: [
    "Saved as {}. To apply it, run the same command again with:",
    "已保存为 {}。重新运行原来的命令并加上以下选项，即可生效：",
  ],
  savedForIndex: ["Saved as {}. To apply it, run:", "已保存为 {}。运行以下命令即可生效："],
  close: ["Close", "关闭"],
  notStored: ["This browser does not remember your choices. Save them before you leave.", "此浏览器不会记住你的决定，离开前请先保存。"],

  noDuplicates: ["No duplicates were found.", "没有发现重复。"],
  emptyList: ["There is nothing in this list.", "此列表为空。"],
  unknown: ["No document of this run has that id or those words.", "本次处理的文档中，没有这个编号或这些文字。"],
  notOnPage: [
    "Nothing on this page has that id or those words. The page does not hold every text in full: try an id or a title.",
    "本页中没有这个编号或这些文字。本页没有收录全部正文，请试试编号或标题。",
  ],
  notInPairs: [
    "No pair on this page has that id or those words. A kept document with no copy is not listed here.",
    "本页的重复记录中没有这个编号或这些文字。没有重复的保留文档不在本页列出。",
  ],
  hidden: ["Matches that a filter hides: {}.", "有 {} 条结果被筛选条件隐藏。"],
  showAll: ["Show them", "全部显示"],
  notListed: ["This page lists only pairs. es-dedup export writes an index's documents.", "本页只列出成对的文档。可用 es-dedup export 导出索引中的文档。"],
  rejectedHint: ["These records are in the file given in --rejects, each with its error.", "这些记录及其错误原因在 --rejects 指定的文件中。"],
  rationed: ["This page lists the {} riskiest removals; --duplicates writes all of them.", "本页列出最可能删错的 {} 篇；--duplicates 可导出全部。"],
  unmarked: ["{} pairs show only how their texts open.", "有 {} 对文档只显示开头。"],
};

let language = storage.read("language") ?? (navigator.language.startsWith("zh") ? "zh" : "en");
const column = () => (language === "zh" ? 1 : 0);
const number = (value) => value.toLocaleString("en");

function say(name, ...values) {
  const next = () => (typeof values[0] === "number" ? number(values.shift()) : values.shift());
  return WORDS[name][column()].replaceAll("{}", next);
}

// A plugin's reasons are shown by their own names.
const known = (table, name) => (Object.hasOwn(table, name) ? table[name] : null);
const nameOf = (reason) => known(data.meanings, reason)?.[2 * column()] ?? reason.replaceAll("_", " ");
const meaningOf = (reason) => known(data.meanings, reason)?.[2 * column() + 1];
