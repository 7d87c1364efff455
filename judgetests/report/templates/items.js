// The list of items. Users' text only ever becomes text nodes.
"use strict";
const { lists, pictures } = JSON.parse(document.getElementById("item-data").textContent);
const [listBox, flagBox, sliceBox, sortBox, searchBox, cards, more] =
  ["list", "flag", "slice", "sort", "search", "cards", "more"].map((id) => document.getElementById(id));
const PAGE = 25;
const IMPLIED = { "newly wrong": ["wrong", "changed"], "newly right": ["changed"], invalid: ["wrong"] };
let matching = [];

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children.filter(Boolean));
  return element;
}

const current = () => lists[listBox.selectedIndex];
const pairs = (entries) =>
  entries.length > 0 && make("dl", "", ...entries.flatMap(([name, text]) => [make("dt", "", name), make("dd", "", text)]));

function frames(detail) {
  const shown = detail.frames.filter(([, key]) => key in pictures);
  const figures = shown.map(([caption, key]) =>
    make("figure", "", Object.assign(new Image(), { src: pictures[key], alt: caption }), make("figcaption", "", caption)));
  const missing = detail.frames.length - shown.length;
  return detail.frames.length > 0 && make("div", "frames", ...figures, missing && make("p", "quiet", `${missing} more not shown`));
}

function exchange(one) {
  const title = [one.perturbation === "anchor" ? "Prompt" : "Flipped prompt", one.side?.toUpperCase()].filter(Boolean).join(" for ");
  const prompt = one.prompt && make("details", "", make("summary", "", title), make("pre", "", one.prompt));
  const read = `${one.perturbation === "anchor" ? "Read as" : "Flipped, as shown"}: ${one.verdict}`;
  return make("div", "exchange", prompt, one.reply && make("pre", "reply", one.reply),
    make("p", "quiet", [one.side?.toUpperCase(), read, one.probabilities].filter(Boolean).join(" · ")));
}

const peersOfCurrent = () => lists.filter((list) => list.dataset.join() === current().dataset.join());
const itemIn = (list, id) => (list.byId ??= new Map(list.items.map((one) => [one.id, one]))).get(id);

function everyJudge(item) {
  const peers = peersOfCurrent();
  const values = peers.map((list) => [list.judge, itemIn(list, item.id)?.verdicts[0] ?? "not listed"]);
  const tile = ([name, value]) => make("span", "", make("small", "", name), make("b", "", value));
  return peers.length > 1 && make("p", "tiles", ...[["gold", item.gold], ...values].map(tile));
}

// A scene's plans, or a prompt's answers, with each judge's values and its pick.
function sideBySide(item) {
  if (!item.rivalry) return null;
  const { compare } = new Intl.Collator("en", { numeric: true });
  const rivals = current().items.filter((one) => one.rivalry?.key === item.rivalry.key)
    .sort((a, b) => compare(a.rivalry.name, b.rivalry.name));
  const keysOf = (one) => one.detail?.frames.map(([, key]) => key).filter((key) => key in pictures) ?? [];
  const head = (one) => {
    const own = keysOf(one).findLast((key) => !rivals.every((other) => keysOf(other).includes(key)));
    const picture = own && Object.assign(new Image(), { src: pictures[own], alt: "" });
    return Object.assign(make("th", one === item ? "own" : "", picture, one.rivalry.name), { scope: "col" });
  };
  const row = (name, cells) => make("tr", "", Object.assign(make("th", "", name), { scope: "row" }), ...cells);
  const marked = (value, mark, tone) => make("td", mark ? tone : "", value, mark && make("small", "", mark));
  const judged = (list) => {
    const items = rivals.map((one) => itemIn(list, one.id));
    const word = items.filter((one) => one?.rivalry?.picked).length > 1 ? "tied pick" : "pick";
    return row(list.judge, items.map((one) =>
      marked(one?.verdicts[0] ?? "not listed", one?.rivalry?.picked && word, one?.rivalry?.best ? "passed" : "failed")));
  };
  const missing = item.rivalry.size - rivals.length;
  const table = make("table", "rivals",
    make("caption", "", `Side by side${missing ? `, but for ${missing} left out of this page` : ""}`),
    make("thead", "", make("tr", "", make("td"), ...rivals.map(head))),
    make("tbody", "", row("gold", rivals.map((one) => marked(one.gold, one.rivalry.best && "best", "best"))),
      ...peersOfCurrent().map(judged)));
  return Object.assign(make("div", "scroll", table), { tabIndex: 0 });
}

function body(item) {
  const detail = item.detail;
  if (!detail) return make("div", "card", make("div", "", everyJudge(item), make("p", "quiet", "Its prompt and reply are left out of this page.")), sideBySide(item));
  const reasonless = detail.exchanges.some((one) => one.probabilities) && item.flags.length > 0;
  const rationale = detail.rationale
    ? make("p", "rationale", make("small", "", "Rationale, generated afterwards. It may not be the real cause."), detail.rationale)
    : reasonless && make("p", "quiet", "Probabilities give no reason. pytest --judge-rationales asks for one, if the judge can write.");
  const text = make("div", "", everyJudge(item), pairs([...detail.notes, ...detail.fields]), ...detail.exchanges.map(exchange), rationale);
  if (detail.notes.length === 0) text.querySelector("details")?.setAttribute("open", "");
  return make("div", detail.frames.length === 1 ? "card beside" : "card", frames(detail), text, sideBySide(item));
}

function card(item, open) {
  const fact = (name, value) => value && make("span", "", make("small", "", name), value);
  const flags = item.flags.filter((flag) => !item.flags.some((other) => IMPLIED[other]?.includes(flag)));
  const summary = make("summary", "", make("b", "id", item.id), fact("gold", item.gold), fact("judged", item.verdicts[0]),
    fact("flipped", item.verdicts[1]), fact("baseline", item.baseline?.join(", flipped ")), fact("route", item.route),
    ...flags.map((flag) => make("em", flag.replace(" ", "-"), flag)), make("span", "quiet slices", item.slices.join(", ")));
  const element = make("details", "item", summary);
  const fill = () => element.children.length === 1 && element.append(body(item));
  element.addEventListener("toggle", fill);
  if (open) fill();
  element.open = open;
  return element;
}

function showMore() {
  const start = cards.children.length;
  cards.append(...matching.slice(start, start + PAGE).map((item, n) => card(item, start + n < (item.detail?.notes.length ? 3 : 1))));
  more.hidden = cards.children.length === matching.length;
  const [shown, found, all] = [cards.children.length, matching.length, current().items.length].map((n) => n.toLocaleString("en"));
  document.getElementById("shown").textContent = `${found} of ${all} items match. Showing ${shown}.`;
  return cards.children[start];
}

function searchText(item) {
  const detail = item.detail;
  const texts = detail ? [detail.fields, detail.notes, detail.rationale, detail.exchanges.map((one) => [one.prompt, one.reply])] : [];
  return (item.text ??= [item.id, item.slices, item.route, texts].flat(3).join("\n").toLowerCase());
}

function filter() {
  const query = searchBox.value.trim().toLowerCase(), key = sortBox.value;
  matching = current().items.filter((item) =>
    (!flagBox.value || item.flags.includes(flagBox.value)) &&
    (!sliceBox.value || item.slices.includes(sliceBox.value)) &&
    (!query || searchText(item).includes(query)));
  const { compare } = new Intl.Collator("en", { numeric: true });
  if (key) matching.sort((a, b) => (key === "id" ? compare(a.id, b.id) : b[key] - a[key]));
  cards.replaceChildren();
  showMore();
}

function chooseList(flag = "") {
  const list = current(), slices = [...new Set(list.items.flatMap((item) => item.slices))].sort();
  const flags = Object.entries(list.counts).filter(([name, amount]) => amount || name === flag);
  flagBox.replaceChildren(new Option("All", ""), ...flags.map(([name, amount]) => new Option(`${name} (${amount})`, name)));
  sliceBox.replaceChildren(new Option("All", ""), ...slices.map((name) => new Option(name, name)));
  flagBox.value = flag;
  document.getElementById("left-out").textContent = list.leftOut;
  filter();
}

function openTarget() {
  const target = document.getElementById(decodeURIComponent(location.hash.slice(1)));
  if (target instanceof HTMLDetailsElement) target.open = true;
}

listBox.append(...lists.map((list) => new Option(list.title, list.anchor)));
const urgent = document.querySelector(".problem [data-list]");
if (urgent) listBox.value = urgent.dataset.list;
listBox.addEventListener("change", () => chooseList());
for (const box of [flagBox, sliceBox, sortBox, searchBox]) box.addEventListener("input", filter);
more.addEventListener("click", () => showMore().firstChild.focus());
for (const link of document.querySelectorAll("[data-list]")) {
  link.addEventListener("click", () => {
    listBox.value = link.dataset.list;
    searchBox.value = "";
    chooseList(link.dataset.flag);
  });
}
addEventListener("hashchange", openTarget);
chooseList();
openTarget();
