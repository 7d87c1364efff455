// Finds the items of a view. A search matches its words in any order, and a quoted phrase as it stands.
// It ignores case and accents.
const folded = (text) => text.normalize("NFKD").toLowerCase().replace(/[\u0300-\u036f]/g, "").replace(/\s+/g, " ");
const URGENT_FIRST = ["newly wrong", "wrong", "changed"];
const urgency = (item) => [...URGENT_FIRST.map((flag) => item.flags.includes(flag)), true].indexOf(true);
const ORDERS = new Map([
  ["error", (a, b) => b.error - a.error],
  ["moved", (a, b) => (b.farthest?.[0] ?? 0) - (a.farthest?.[0] ?? 0)],
  ["id", (a, b) => compare(a.id, b.id)],
]);

function termsOf(query) {
  const found = folded(query).replace(/[“”]/g, '"').matchAll(/"([^"]+)"|[^ "]+/g);
  return [...found].map(([word, phrase]) => phrase ?? word);
}

function textOf(item) {
  const { fields, notes, frames, rationale, exchanges } = item.detail ?? {};
  const parts = [fields, notes, frames?.map(([caption]) => caption), rationale, exchanges?.map((call) => [call.prompt, call.thinking, call.reply])];
  return folded([item.id, item.slices, item.route, item.rivalry?.name, parts].flat(3).join(" \0 "));
}

const redFirst = [...lists].sort((a, b) => b.isRed - a.isRed);
const listsOf = (view) => (view.judge ? [listNamed(view.judge)] : redFirst);

function itemsOf(view) {
  const terms = termsOf(view.q);
  const shownIn = (list) => (view.show ? groupIn(list, view.show)?.positions.map((at) => list.items[at]) ?? [] : list.items);
  const found = listsOf(view).flatMap(shownIn).filter((item) =>
    (!view.slice || item.slices.includes(view.slice)) && terms.every((term) => (item.text ??= textOf(item)).includes(term)));
  if (view.sort) return found.sort(ORDERS.get(view.sort));
  const isByEffect = view.judge && view.show.startsWith("made ");
  if (!isByEffect) found.sort((a, b) => urgency(a) - urgency(b) || (view.judge ? b.error - a.error : 0));
  const isNamed = (item) => terms.includes(folded(item.id));
  return terms.length ? [...found.filter(isNamed), ...found.filter((item) => !isNamed(item))] : found;
}

// What the page lacks of these lists, and so cannot show or search.
function leftOut(view) {
  const shownLists = listsOf(view), listed = sum(shownLists, (list) => list.items.length);
  const absent = sum(shownLists, (list) => list.size) - listed;
  const bare = listed - sum(shownLists, (list) => (list.detailed ??= sum(list.items, (item) => (item.detail ? 1 : 0))));
  const lacking = [
    absent && `${count(absent, "item")} altogether`,
    bare && `the prompts, replies and frames of ${count(bare, "item")}${view.q ? ", whose ids and slices were searched" : ""}`,
    shownLists.some((list) => list.isPerturbed) && "the prompts and replies under perturbations",
  ].filter(Boolean);
  const opening = view.q ? "Not searched, as they are left out of this page" : "Left out to keep this page small";
  return lacking.length ? `${opening}: ${lacking.join("; ")}. results.json has every verdict, and judgetests show prints any prompt.` : "";
}
