// The controls and the cards are both drawn from one view, so they cannot disagree.
const CONTROLS = { judge: byId("list"), show: byId("flag"), slice: byId("slice"), sort: byId("sort"), q: byId("search") };
const [cards, more] = [byId("cards"), byId("more")];
const PAGE = 25, MOST_BEFORE_A_LINKED_ITEM = 200;
let view = FIRST_VIEW, matching = [], listed = [], linked, current, isTyping = false;

function groupsOf(shownLists) {
  const sizes = new Map();
  for (const group of shownLists.flatMap((list) => list.groups).filter((group) => shownLists.length === 1 || group.isFlag)) {
    sizes.set(group.key, (sizes.get(group.key) ?? 0) + group.size);
  }
  return sizes;
}

const slicesOf = (shownLists) => new Set(shownLists.flatMap((list) => (list.slices ??= [...new Set(list.items.flatMap((item) => item.slices))])));

// An address may come from another run's report. This gives what is left of its view, and what this report lacks.
function possible(wanted) {
  const kept = { ...wanted }, lacking = [];
  const keepIf = (key, noun, isThere) => {
    if (!kept[key] || isThere) return;
    lacking.push(`${noun} “${kept[key]}”`);
    kept[key] = FIRST_VIEW[key];
  };
  keepIf("judge", "judge", listNamed(kept.judge));
  keepIf("show", "items under", groupsOf(listsOf(kept)).has(kept.show));
  keepIf("slice", "slice", slicesOf(listsOf(kept)).has(kept.slice));
  keepIf("sort", "order", ORDERS.has(kept.sort));
  keepIf("item", "item", itemOpenIn(kept));
  return [kept, lacking];
}

const itemOpenIn = ({ item, of, judge }) =>
  lists.filter((list) => [list.sectionId, ""].includes(judge || of)).map((list) => itemIn(list, item)).find(Boolean);

function drawControls() {
  const shownLists = listsOf(view), options = (entries) => entries.map(([text, value]) => new Option(text, value));
  const groups = [...groupsOf(shownLists)].map(([key, size]) => [`${key} (${figure(size)})`, key]);
  CONTROLS.show.replaceChildren(...options([["All", ""], ...groups]));
  const perturbations = new Map(shownLists.flatMap((list) => list.movedGroups.map((group) => [group.key, group.perturbation])));
  if (view.sort.startsWith("moved by ")) perturbations.set(view.sort, view.sort.slice("moved by ".length));
  const byPerturbation = [...perturbations].map(([order, name]) => [`Moved most by ${name}`, order]);
  CONTROLS.sort.replaceChildren(...options([["Most urgent", ""], ["Largest error", "error"], ["Id", "id"], ["Moved most by a perturbation", "moved"], ...byPerturbation]));
  CONTROLS.slice.replaceChildren(new Option("All", ""));
  for (const name of [...slicesOf(shownLists)].sort(compare)) CONTROLS.slice.append(new Option(name, name));
  const values = { ...view, sort: orderOf(view) };
  for (const [key, control] of Object.entries(CONTROLS)) if (control.value !== values[key]) control.value = values[key];
}

function drawRemarks(lacking) {
  const shownLists = listsOf(view), group = shownLists.length === 1 && groupIn(shownLists[0], view.show);
  const absent = group ? group.size - group.positions.length : 0;
  byId("meaning").textContent = [
    lacking.length && `This report has no ${lacking.join(" and no ")}, which the link asks for.`,
    shownLists.length > 1 && "An item is listed once for each judge and criterion.",
    group?.meaning,
    absent && `${figure(absent)} of these ${figure(group.size)} are left out of this page.`,
    linked && listed !== matching && "The linked item is shown first.",
  ].filter(Boolean).join(" ");
  byId("left-out").textContent = leftOut(view);
  const everywhere = { ...FIRST_VIEW, q: view.q, sort: view.sort };
  const elsewhere = view.q.trim() ? itemsOf(everywhere).length - matching.length : 0;
  const text = `Show ${figure(elsewhere)} more that match under other judges or filters`;
  Object.assign(byId("elsewhere"), { hidden: !elsewhere, href: addressOf(everywhere), textContent: text });
}

function toggled(element) {
  const { item, open } = element;
  current = element;
  if (open || item === itemOpenIn(view)) remember(open ? openedAt(view, item) : { ...view, item: "", of: "" }, "replaceState");
  const isAbove = element.getBoundingClientRect().top < 0;
  const isCutOff = open && element.querySelector(".lead").getBoundingClientRect().bottom > byId("steps").getBoundingClientRect().top;
  if (isAbove || isCutOff) element.scrollIntoView();
}

// Closes the card that was being read, and puts the next or the previous one at the top of the screen.
function step(by) {
  if (!current) return;
  const isYetToBeSeen = current.getBoundingClientRect().top > innerHeight;
  const position = [...cards.children].indexOf(current) + (isYetToBeSeen ? 0 : by);
  if (position >= cards.children.length && !more.hidden) showMore();
  const next = cards.children[position];
  if (!next) return;
  current.setOpen(false);
  next.setOpen(true);
  toggled(next);
  next.firstChild.focus({ preventScroll: true });
  next.scrollIntoView();
}

// Goes through the hits in the card that is being read.
function toNextHit() {
  if (!current) return;
  current.setOpen(true);
  const hits = [...current.querySelectorAll("mark")].filter((hit) => !hit.closest("details:not([open])"));
  const next = hits[(hits.findIndex((hit) => hit.matches(".current")) + 1) % hits.length];
  for (const hit of hits) hit.classList.toggle("current", hit === next);
  next?.scrollIntoView({ block: "center" });
}

function showMore(least = 0) {
  const start = cards.children.length, shownLists = listsOf(view);
  const isOpen = (item, position) => (linked ? item === linked : position === 0);
  const next = listed.slice(start, Math.max(start + PAGE, least));
  cards.append(...next.map((item, n) => card(item, view, isOpen(item, start + n), toggled)));
  drawCorrections();
  more.hidden = cards.children.length === listed.length;
  const all = count(sum(shownLists, (list) => list.items.length), shownLists.length === 1 ? shownLists[0].noun : "item");
  byId("shown").textContent = `${figure(matching.length)} of ${all} match. Showing ${figure(cards.children.length)}.`;
  return cards.children[start];
}

function draw(lacking = []) {
  listed = matching = itemsOf(view);
  linked = itemOpenIn(view);
  const position = matching.indexOf(linked);
  if (linked && (position < 0 || position > MOST_BEFORE_A_LINKED_ITEM)) listed = [linked, ...matching.filter((item) => item !== linked)];
  drawControls();
  drawRemarks(lacking);
  cards.replaceChildren();
  pickersShown.clear();
  showMore(listed.indexOf(linked) + 1);
  current = cards.children[Math.max(0, listed.indexOf(linked))];
  byId("next-hit").hidden = !view.q.trim();
}

// An entry of the history keeps its view too, for when the address names another part of the page.
function remember(next, how, address = addressOf(next)) {
  view = next;
  history[how](view, "", address);
  // The browser would scroll to where the page was before the cards were drawn again.
  history.scrollRestoration = viewInAddress() ? "manual" : "auto";
  byId("to-items").href = addressOf(view);
}

function followAddress() {
  const asked = viewInAddress(), [next, lacking] = possible(asked ?? history.state ?? view);
  const isDrawn = !asked && listed.length > 0 && addressOf(next) === addressOf(view);
  isTyping = false;
  remember(next, "replaceState", location.href);
  if (!isDrawn) draw(lacking);
  if (!asked) return openSection();
  const target = linked ? current.firstChild : byId("items");
  target.focus({ preventScroll: true });
  (linked ? current : target).scrollIntoView();
}

function followControl(key) {
  // The items that one perturbation moved bring their own order.
  const sort = key === "show" && CONTROLS.show.value.startsWith("moved") ? "" : view.sort;
  const [next] = possible({ ...view, sort, [key]: CONTROLS[key].value, item: "", of: "" });
  remember(next, key === "q" && isTyping ? "replaceState" : "pushState"); // Back undoes a whole search, not a letter.
  isTyping = key === "q";
  draw();
}

CONTROLS.judge.append(...(ONLY_JUDGE ? [] : [new Option("All judges", "")]), ...lists.map((list) => new Option(list.title, list.sectionId)));
for (const [key, control] of Object.entries(CONTROLS)) control.addEventListener("input", () => followControl(key));
more.addEventListener("click", () => showMore().firstChild.focus());
byId("previous").addEventListener("click", () => step(-1));
byId("next").addEventListener("click", () => step(1));
byId("next-hit").addEventListener("click", toNextHit);
addEventListener("keydown", (event) => {
  if (!isShortcut(event)) return;
  if (event.key in STEP_KEYS) step(STEP_KEYS[event.key]);
  else if (event.key === "n") toNextHit();
});
followDrafts(drawCorrections);
addEventListener("hashchange", followAddress);
// A link to the address that the page already has changes no hash.
addEventListener("click", (event) => event.target.closest("a")?.href === location.href && followAddress());
followAddress();
