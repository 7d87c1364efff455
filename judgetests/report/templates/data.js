// The lists of items: one for each judge, dataset and criterion.
"use strict";
const { lists, pictures, texts } = JSON.parse(document.getElementById("item-data").textContent);
const { compare } = new Intl.Collator("en", { numeric: true });
const figure = (amount) => amount.toLocaleString("en");
const count = (amount, noun) => `${figure(amount)} ${noun}${amount === 1 ? "" : "s"}`;
const sum = (things, amountOf) => things.reduce((total, thing) => total + amountOf(thing), 0);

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
}

const listNamed = (sectionId) => lists.find((list) => list.sectionId === sectionId);
const groupIn = (list, key) => list.groups.find((group) => group.key === key);
const itemIn = (list, id) => (list.byId ??= new Map(list.items.map((item) => [item.id, item]))).get(id);
const listsSharing = (list, key) =>
  lists.filter((other) => other.file === list.file && other.dataset === list.dataset && other[key] === list[key]);

// Users' text only ever becomes text nodes.
function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children.filter(Boolean));
  return element;
}
