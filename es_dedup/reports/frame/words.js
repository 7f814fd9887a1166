// What every page says, in English and in Chinese. The reasons are in reasons.tsv.

const WORDS = {
  otherLanguage: ["中文", "English"],
  index: ["index {}", "索引 {}"],
  moreInputs: ["{} and {} more", "{} 等（另有 {} 个）"],
  settings: ["method {}, threshold {}", "方法 {}，阈值 {}"],
  shortSearch: ["Search", "搜索"],
  search: ["Search ids, titles and texts", "搜索编号、标题或正文"],
  documents: ["Documents", "全部文档"],
  similarity: ["similarity {}", "相似度 {}"],
  line: ["{}, line {}", "{} 第 {} 行"],
  noText: ["(no text)", "（没有正文）"],
  unfold: ["show {} more characters", "展开 {} 字"],
  leftOut: ["{} characters left out", "此处略去 {} 字"],
  onlyFirst: ["only in the first", "仅前一篇有"],
  onlySecond: ["only in the second", "仅后一篇有"],
  moved: ["moved", "位置不同"],
  didNotDecide: ["differs, but did not decide", "不同，但不影响结果"],
  size: ["{} documents", "共 {} 篇"],
  showEarlier: ["Show earlier ({} above)", "显示前面的（还有 {} 条）"],
  showMore: ["Show more ({} left)", "显示更多（还有 {} 条）"],
  of: ["{} of {}", "{} / {}"],
  close: ["Close", "关闭"],
  emptyList: ["There is nothing in this list.", "此列表为空。"],
};

// A page's own words. One name never has two meanings.
function addWords(words) {
  for (const name of Object.keys(words)) if (name in WORDS) throw new Error(`the frame already says "${name}"`);
  Object.assign(WORDS, words);
}

let language = storage.read("language") ?? (navigator.language.startsWith("zh") ? "zh" : "en");
const column = () => (language === "zh" ? 1 : 0);
const number = (value) => value.toLocaleString("en");
const percent = (score) => `${score < 1 ? Math.min(Math.round(100 * score), 99) : 100}%`;
const dateOf = (date) => new Date(date).toLocaleString(language, { dateStyle: "long", timeStyle: "short" });
const fileNames = (names) => (names.length > 3 ? say("moreInputs", names.slice(0, 3).join(", "), names.length - 3) : names.join(", "));

// Each `{}` takes the next value.
function say(name, ...values) {
  const next = () => (typeof values[0] === "number" ? number(values.shift()) : values.shift());
  return WORDS[name][column()].replaceAll("{}", next);
}

// A plugin's reasons are shown by their own names.
const known = (table, name) => (Object.hasOwn(table, name) ? table[name] : null);
const nameOf = (reason) => known(common.meanings, reason)?.[2 * column()] ?? reason.replaceAll("_", " ");
const meaningOf = (reason) => known(common.meanings, reason)?.[2 * column() + 1];
