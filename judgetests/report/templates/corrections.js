// Corrections to gold from the cards. One lapses once the item's content or its gold is another, as after it is joined.
const correctionKey = ({ list, id, gold, detail }) =>
  [list.file, list.dataset, list.criterion, list.choices.range, id, gold, detail.fingerprint ?? pageData.finished];
const correctionOf = (item) => (item?.detail ? drafts.get(correctionKey(item), item.list.choices) : "");
const firstOfEach = (things, keyOf) => [...new Map(things.toReversed().map((thing) => [keyOf(thing), thing])).values()].reverse();
const pickersShown = new Map();

function correctionPicker(item) {
  const picker = labelPicker(`Correct ${item.list.criterion ? `the gold for ${item.list.criterion}` : "its gold"}`, item.list.choices, (label) => {
    drafts.set(correctionKey(item), label === item.gold ? "" : label);
    drawCorrections();
  });
  picker.show(correctionOf(item));
  pickersShown.set(item, picker);
  return picker.element;
}

// One file for each dataset. A judge that shares the dataset shares its corrections.
function correctionsTo({ file, dataset }) {
  const ofDataset = lists.filter((list) => list.file === file && list.dataset === dataset);
  const criteria = firstOfEach(ofDataset, (list) => list.criterion).map(({ criterion, choices }) => ({ name: criterion, choices }));
  const corrected = ofDataset.flatMap((list) => detailedIn(list).filter(correctionOf)), rows = new Map();
  for (const item of corrected) {
    if (!rows.has(item.id)) rows.set(item.id, [item.id, ...criteria.map(() => "")]);
    const label = correctionOf(item);
    rows.get(item.id)[1 + criteria.findIndex(({ name }) => name === item.list.criterion)] = savedAs(label, item.detail.saved_labels);
  }
  return { file, dataset, criteria, corrected, rows: [...rows.values()] };
}

// How many drafts are for items that this page does not show, as after a quick look. Those cannot be saved from it.
function countCorrectionsElsewhere() {
  const placeOf = ([file, dataset, criterion, , id]) => JSON.stringify([file, dataset, criterion, id]);
  const shown = new Set(lists.flatMap(detailedIn).map((item) => placeOf(correctionKey(item))));
  return new Set(drafts.keys().map(placeOf).filter((place) => !shown.has(place))).size;
}

function saveCorrections({ file, dataset, criteria, rows }) {
  // The time is in the name, so that these never replace corrections that the suite already joins.
  const time = new Date().toISOString().replace(/[-:]|\..*/g, "").replace("T", "-");
  const name = `corrections-${dataset.replace(/[^\w.-]/g, "_")}-${time}.csv`;
  saveLabels(name, criteria, rows);
  byId("saved").replaceChildren(
    make("p", "", `Put the file beside ${file}, and add this to its dataset “${dataset}”. If that has a join already, add the entry to its end.`),
    make("pre", "", `join: [{path: ${name}, by: id}]`), button("", () => byId("saved").replaceChildren(), "Close"));
}

function drawCorrections() {
  const datasets = drafts.labels.size ? firstOfEach(lists, (list) => JSON.stringify([list.file, list.dataset])) : [];
  const saveButtons = datasets.map(correctionsTo).filter(({ rows }) => rows.length).map((corrections) => {
    const amount = count(sum(corrections.rows, (row) => row.slice(1).filter(Boolean).length), "correction");
    const where = datasets.length > 1 ? ` to ${corrections.dataset} of ${corrections.file}` : "";
    return button("due", () => saveCorrections(corrections), `Save ${amount}${where}`);
  });
  const elsewhere = datasets.length && countCorrectionsElsewhere();
  const onElsewhere = elsewhere ? `Kept for a run that shows them: corrections to ${count(elsewhere, "other item")}. ` : "";
  byId("corrections").replaceChildren(...saveButtons, onElsewhere, saveButtons.length ? drafts.warning : "");
  for (const [item, picker] of pickersShown) picker.show(correctionOf(item));
  for (const element of byId("cards").children) {
    const label = correctionOf(element.item);
    Object.assign(element.querySelector(".corrected"), { hidden: !label, textContent: label && `corrected to ${label}` });
  }
}
