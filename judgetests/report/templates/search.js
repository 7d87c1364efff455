// Finds the items of a view. A search matches its words in any order, and a quoted phrase as it stands.
// It ignores case, accents, and whether quotation marks and apostrophes are curly.
const folded = (text) => text.normalize("NFKD").toLowerCase().replace(/[\u0300-\u036f]/g, "").replace(/[‘’‚‛ʼ]/g, "'")
  .replace(/[“”„‟]/g, '"').replaceAll("ς", "σ").replace(/\s+/g, " ");
const URGENT_FIRST = ["newly wrong", "wrong", "changed"];
const urgency = (item) => [...URGENT_FIRST.map((flag) => item.flags.includes(flag)), true].indexOf(true);
const byMove = (order) => (a, b) => (moveOf(b, order)?.size ?? -1) - (moveOf(a, order)?.size ?? -1);
const ORDERS = new Map([
  ["error", (a, b) => b.error - a.error],
  ["id", (a, b) => compare(a.id, b.id)],
  ...["moved", ...lists.flatMap((list) => list.movedGroups.map((group) => group.key))].map((order) => [order, byMove(order)]),
]);

// The items that one perturbation moved are in the order of its moves, unless the reader picks another order.
function orderOf(view) {
  const ofGroup = view.judge && groupIn(listNamed(view.judge), view.show)?.sort;
  return ["", "moved"].includes(view.sort) && ORDERS.has(ofGroup) ? ofGroup : view.sort;
}

function termsOf(query) {
  return [...folded(query).matchAll(/"([^"]+)"|[^ "]+/g)].map(([word, phrase]) => phrase ?? word);
}

function textOf(item) {
  const { fields = [], notes, frames, rationale, exchanges = [] } = item.detail ?? {};
  const inPrompts = new Set(exchanges.flatMap((call) => call.prompt));
  const columns = fields.flat(3).filter((text) => !inPrompts.has(text));
  // JSON may write a quotation mark or an accent as an escape, and the card shows it as it reads.
  const calls = exchanges.map(({ prompt, thinking, reply }) => [prompt.join(""), thinking, reply, reply.includes("\\") ? jsonIn(reply)?.entries : []]);
  const parts = [item.id, item.slices, item.route, item.rivalry?.name, columns, notes, frames?.map(([caption]) => caption), rationale, calls];
  return folded(parts.flat(Infinity).join(" \0 "));
}

// Where the terms stand in a text, as [start, end, term]. Folding changes lengths, so each letter's origin is kept.
function hitsIn(text, terms) {
  const whole = folded(text), found = terms.filter((term) => whole.includes(term));
  if (!found.length) return [];
  const origins = [], pieces = [], hits = [];
  for (const { 0: letter, index } of text.matchAll(/\s+|.[\u0300-\u036f]*/gsu)) {
    pieces.push(folded(letter));
    for (let n = 0; n < pieces.at(-1).length; n++) origins.push([index, index + letter.length]);
  }
  const plain = pieces.join("");
  for (const term of found) {
    for (let at = plain.indexOf(term); at >= 0; at = plain.indexOf(term, at + term.length)) {
      hits.push([origins[at][0], origins[at + term.length - 1][1], term]);
    }
  }
  return hits.sort((a, b) => a[0] - b[0] || b[1] - a[1]);
}

// Marks the hits in a card, and unfolds them. A prompt or a raw reply stays folded if the card shows its hits elsewhere.
function markHits(card, query) {
  const terms = termsOf(query), inView = new Set();
  const elements = terms.length ? [...card.querySelectorAll(".text, pre, dt, figcaption, .turn > b")] : [];
  const isRepetition = (element) => element.closest(".exact") !== null;
  for (const element of elements.sort((a, b) => isRepetition(a) - isRepetition(b))) {
    const text = element.textContent, hits = hitsIn(text, terms), pieces = document.createDocumentFragment();
    if (!hits.length) continue;
    let end = 0;
    for (const [start, stop] of hits) {
      if (stop <= end) continue;
      pieces.append(text.slice(end, Math.max(start, end)), make("mark", "", text.slice(Math.max(start, end), stop)));
      end = stop;
    }
    element.replaceChildren(pieces, text.slice(end));
    if (!isRepetition(element) || hits.some(([, , term]) => !inView.has(term))) unfold(element, card);
    for (const [, , term] of hits) inView.add(term);
  }
}

function unfold(element, card) {
  for (let box = element; box !== card; box = box.parentElement) {
    if (box.matches("details")) box.open = true;
    if (box.matches(".clamped")) unclamp(box);
  }
}

const redFirst = [...lists].sort((a, b) => b.isRed - a.isRed);
const listsOf = (view) => (view.judge ? [listNamed(view.judge)] : redFirst);

function itemsOf(view) {
  const terms = termsOf(view.q);
  const shownIn = (list) => (view.show ? groupIn(list, view.show)?.positions.map((at) => list.items[at]) ?? [] : list.items);
  const found = listsOf(view).flatMap(shownIn).filter((item) =>
    (!view.slice || item.slices.includes(view.slice)) && terms.every((term) => (item.text ??= textOf(item)).includes(term)));
  if (orderOf(view)) return found.sort(ORDERS.get(orderOf(view)));
  const isByEffect = view.judge && view.show.startsWith("made ");
  if (!isByEffect) found.sort((a, b) => urgency(a) - urgency(b) || (view.judge ? b.error - a.error : 0));
  const isNamed = (item) => terms.includes(folded(item.id));
  return terms.length ? [...found.filter(isNamed), ...found.filter((item) => !isNamed(item))] : found;
}

// What the page lacks of these lists, and so cannot show or search.
function leftOut(view) {
  const shownLists = listsOf(view), listed = sum(shownLists, (list) => list.items.length);
  const absent = sum(shownLists, (list) => list.size) - listed;
  const bare = listed - sum(shownLists, (list) => detailedIn(list).length);
  const cut = sum(shownLists, (list) => detailedIn(list).filter((item) => item.detail.is_cut).length);
  const lacking = [
    absent && `${count(absent, "item")} altogether`,
    bare && `the prompts, replies and frames of ${count(bare, "item")}${view.q ? ", whose ids and slices were searched" : ""}`,
    cut && `the middle of very long texts in ${count(cut, "item")}`,
    shownLists.some((list) => list.isPerturbed) && "the prompts and replies under perturbations",
  ].filter(Boolean);
  const opening = view.q ? "Not searched, as they are left out of this page" : "Left out to keep this page small";
  return lacking.length ? `${opening}: ${lacking.join("; ")}. results.json has every verdict, and judgetests show prints any prompt.` : "";
}
