// The page for labelling: one item at a time, with a control for each label that it lacks.
const { items, criteria } = pageData, isShared = sharedBy(items);
const draftKey = (item, at) => [pageData.source, criteria[at].name, criteria[at].choices.range, item.id, item.fingerprint];
const labelOf = (item, at) => (item.asked.includes(at) ? drafts.get(draftKey(item, at), criteria[at].choices) : "");
const isLabelled = (item) => item.asked.every((at) => labelOf(item, at));
let position = 0, pickers = [], active = 0;

function labelledRows() {
  return items.map((item) => [item.id, ...criteria.map((_, at) => savedAs(labelOf(item, at), item.saved_labels))]).filter((row) => row.slice(1).some(Boolean));
}

function drawProgress() {
  const labelled = items.filter(isLabelled).length, item = items[position];
  byId("progress").textContent = `${figure(labelled)} of ${figure(items.length)} labelled. ${drafts.warning}`;
  byId("save").disabled = !labelledRows().length;
  byId("save").classList.toggle("due", labelled === items.length);
  pickers.forEach((picker, at) => picker.show(labelOf(item, item.asked[at])));
}

// The keys label the active criterion.
function activate(at) {
  active = at;
  pickers.forEach(({ element }, other) => element.classList.toggle("active", other === at && pickers.length > 1));
}

function focusOn(at) {
  activate(at);
  (pickers[at].field ?? byId("item-name")).focus({ preventScroll: true });
  pickers[at].field?.select?.();
  if (pickers.length > 1) pickers[at].element.scrollIntoView({ block: "nearest" });
}

// Goes to the next criterion or item. After the last, it goes to the first that was skipped, or else to Save.
function advance(at) {
  if (at + 1 < pickers.length) return focusOn(at + 1);
  const next = position + 1 < items.length ? position + 1 : items.findIndex((item) => !isLabelled(item));
  if (next >= 0) return showItem(next);
  byId("next-steps").open = true;
  byId("save").focus();
}

function pickerFor(item, criterion, at) {
  const { name, description, choices } = criteria[criterion];
  const picker = labelPicker([name ?? "Label", description].filter(Boolean).join(": "), choices, (label, isFinal) => {
    drafts.set(draftKey(item, criterion), label);
    drawProgress();
    if (label && isFinal) advance(at);
  });
  picker.element.addEventListener("focusin", () => activate(at));
  return picker;
}

function showItem(wanted) {
  position = Math.max(0, Math.min(items.length - 1, wanted));
  const item = items[position];
  pickers = item.asked.map((criterion, at) => pickerFor(item, criterion, at));
  byId("item-name").replaceChildren(make("small", "", `Item ${position + 1} of ${items.length} · `), make("span", "id", item.id));
  byId("content").replaceChildren(...[frames(item), columns(item, { isShared })].filter(Boolean));
  byId("pickers").replaceChildren(...pickers.map(({ element }) => element));
  byId("previous").disabled = position === 0;
  byId("next").disabled = position === items.length - 1;
  drawProgress();
  focusOn(Math.max(0, item.asked.findIndex((at) => !labelOf(item, at))));
  scrollTo(0, 0);
}

function save() {
  saveLabels(pageData.savedAs, criteria, labelledRows());
  byId("next-steps").open = true;
}

addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase(), step = STEP_KEYS[key] ?? { arrowright: 1, arrowleft: -1 }[key];
  if ((event.ctrlKey || event.metaKey) && key === "s") {
    if (!byId("save").disabled) save();
  } else if (step && (isShortcut(event) || (key in STEP_KEYS && event.target.matches("input") && !event.ctrlKey && !event.metaKey))) {
    showItem(position + step);
  } else if (!isShortcut(event) || event.repeat) { // A key that is held down would label items unseen.
    return;
  } else if (key === "backspace" || key === "delete") {
    drafts.set(draftKey(items[position], items[position].asked[active]), "");
    drawProgress();
  } else if (!pickers[active].press(key)) {
    return;
  }
  event.preventDefault();
});
byId("previous").addEventListener("click", () => showItem(position - 1));
byId("next").addEventListener("click", () => showItem(position + 1));
byId("save").addEventListener("click", save);
showItem(0);
followDrafts(drawProgress, () => showItem(items.findIndex((item) => !isLabelled(item))));
