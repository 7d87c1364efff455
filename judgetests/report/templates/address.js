// A view is what the list shows. It lives in the address, as in #items?judge=answers-flan-road_qa&show=wrong&q=red+light.
const ONLY_JUDGE = lists.length === 1 ? lists[0].sectionId : "";
const FIRST_VIEW = { judge: ONLY_JUDGE, show: "", slice: "", sort: "", q: "", item: "", of: "" };

function addressOf(view) {
  const query = new URLSearchParams(Object.entries(view).filter(([, value]) => value)).toString();
  return query ? `#items?${query}` : "#items";
}

// Null where the address names another part of the page.
function viewInAddress() {
  const query = location.hash.match(/^#items(?:\?(.*))?$/s);
  const given = query && new URLSearchParams(query[1]);
  return given && Object.fromEntries(Object.entries(FIRST_VIEW).map(([key, usual]) => [key, given.get(key) || usual]));
}

// Among several judges' items, an id alone does not tell which one is meant.
const openedAt = (view, item) => ({ ...view, item: item.id, of: view.judge === item.list.sectionId ? "" : item.list.sectionId });

function openSection() {
  const sections = [...document.querySelectorAll("details[id]")];
  const target = sections.find((section) => new URL(`#${section.id}`, location.href).hash === location.hash);
  if (target) target.open = true;
}
