// Makes the elements of a page.
"use strict";
const byId = (id) => document.getElementById(id);
const pageData = JSON.parse(byId("item-data").textContent);
const figure = (amount) => amount.toLocaleString("en");
const count = (amount, noun) => `${figure(amount)} ${noun}${amount === 1 ? "" : "s"}`;
const sum = (things, amountOf) => things.reduce((total, thing) => total + amountOf(thing), 0);

// Users' text only ever becomes text nodes.
function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children.filter(Boolean));
  return element;
}

function button(className, whenPressed, ...children) {
  const element = Object.assign(make("button", className, ...children), { type: "button" });
  element.addEventListener("click", whenPressed);
  return element;
}

const foldable = (title, content, open) => content && Object.assign(make("details", "", make("summary", "", title), content), { open });

// A key is a shortcut unless the browser, or the control that has the focus, has a use for it.
const isShortcut = (event) => !(event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select"));
