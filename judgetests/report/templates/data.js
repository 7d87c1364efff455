// The lists of items: one for each judge, dataset and criterion.
const { lists, pictures, texts } = pageData;
const { compare } = new Intl.Collator("en", { numeric: true });

// A long text stands once in the page, and {shared_text: its position} wherever it is used.
function writtenOut(value) {
  if (value === null || typeof value !== "object") return value;
  if ("shared_text" in value) return texts[value.shared_text];
  for (const key of Object.keys(value)) value[key] = writtenOut(value[key]);
  return value;
}

for (const list of lists) {
  for (const item of list.items) Object.assign(item, { list, flags: [], detail: writtenOut(item.detail) });
  for (const group of list.groups.filter((group) => group.isFlag)) {
    for (const position of group.positions) list.items[position].flags.push(group.key);
  }
  list.movedGroups = list.groups.filter((group) => group.perturbation);
}

const listNamed = (sectionId) => lists.find((list) => list.sectionId === sectionId);
const groupIn = (list, key) => list.groups.find((group) => group.key === key);
const itemIn = (list, id) => (list.byId ??= new Map(list.items.map((item) => [item.id, item]))).get(id);
const listsSharing = (list, key) =>
  lists.filter((other) => other.file === list.file && other.dataset === list.dataset && other[key] === list[key]);
const detailedIn = (list) => (list.detailed ??= list.items.filter((item) => item.detail));

// An item's largest move in the order "moved", or in one such as "moved by padding". Flips have a mark of their own.
function moveOf({ list, id }, order) {
  list.movesBy ??= new Map();
  if (!list.movesBy.has(order)) {
    const others = list.movedGroups.filter((group) => group.perturbation !== "position_flip"), largest = new Map();
    const groups = order === "moved" ? (others.length ? others : list.movedGroups) : list.movedGroups.filter((group) => group.key === order);
    for (const { perturbation, positions, moves, moveAt } of groups) {
      positions.forEach((position, at) => {
        const [size, verdict, move] = moves[moveAt[at]], { id } = list.items[position];
        if (size > (largest.get(id)?.size ?? -1)) largest.set(id, { size, perturbation, verdict, move });
      });
    }
    list.movesBy.set(order, largest);
  }
  return list.movesBy.get(order).get(id);
}
