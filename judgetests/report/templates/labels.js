// Labels that a person gives: how they are picked, kept over a reload, and saved as a CSV that a suite can join.
const MOST_BUTTONS = 9, STEP_KEYS = { j: 1, k: -1 };

// Each label has an entry of its own in the browser, so that two tabs cannot overwrite each other's work.
// Its key says which item of which dataset it is for, and what that item held.
const drafts = {
  prefix: `judgetests ${location.pathname} `,
  labels: new Map(),
  areKept: true,
  load() {
    try {
      this.labels = new Map(Object.entries(localStorage).filter(([key]) => key.startsWith(this.prefix)));
    } catch {
      this.areKept = false;
    }
  },
  // A label that the suite no longer has is none.
  get(key, { names, range }) {
    const label = this.labels.get(this.prefix + JSON.stringify(key)) ?? "";
    return range || names.includes(label) ? label : "";
  },
  keys() {
    return [...this.labels].filter(([, label]) => label).map(([name]) => JSON.parse(name.slice(this.prefix.length)));
  },
  set(key, label) {
    const name = this.prefix + JSON.stringify(key);
    this.labels.set(name, label);
    try {
      if (label) localStorage.setItem(name, label);
      else localStorage.removeItem(name);
    } catch {
      this.areKept = false;
    }
  },
  get warning() {
    return this.areKept ? "" : "This browser will not keep them over a reload, so save before you leave.";
  },
};

// Loads the drafts at the first frame, and again whenever another tab changes them.
// If a local file touches its storage sooner, Chromium now and then gives it an empty one, and loses what is put there.
function followDrafts(redraw, drawAtFirst = redraw) {
  requestAnimationFrame(() => {
    drafts.load();
    drawAtFirst();
    addEventListener("storage", () => {
      drafts.load();
      redraw();
    });
  });
}

// The keys that pick each label, the one to show first. A number is its own key, and a word has its initial and its place.
function keysOf({ names, range }) {
  if (!names.length || names.length > MOST_BUTTONS + (range ? 1 : 0)) return null;
  if (names.every((name) => /^\d$/.test(name))) return names.map((name) => [name]);
  if (range) return null;
  const initials = names.map((name) => name[0].toLowerCase());
  const areDistinct = new Set(initials).size === names.length && initials.every((key) => /[a-z]/.test(key) && !(key in STEP_KEYS));
  return initials.map((key, at) => [...(areDistinct ? [key] : []), String(at + 1)]);
}

// A control for one label. It calls `whenPicked(label, isFinal)`, where the label is "" for none.
// A label is not final while it is being typed. `show(label)` sets it, and `press(key)` tells if the key picked one.
function labelPicker(title, choices, whenPicked) {
  const keys = keysOf(choices);
  const picker = keys ? labelButtons(choices.names, keys, whenPicked) : labelField(title, choices, whenPicked);
  const element = make("fieldset", "picker", make("legend", "", title), ...picker.controls);
  return { press: () => false, ...picker, element };
}

function labelButtons(names, keys, whenPicked) {
  const controls = names.map((name, at) => {
    const hint = keys[at][0] !== name.toLowerCase() && Object.assign(make("kbd", "", keys[at][0]), { ariaHidden: "true" });
    return button("", () => whenPicked(controls[at].ariaPressed === "true" ? "" : name, true), name, hint);
  });
  return {
    controls,
    show: (label) => controls.forEach((control, at) => control.setAttribute("aria-pressed", names[at] === label)),
    press(key) {
      const name = names[keys.findIndex((ofName) => ofName.includes(key))];
      if (name) whenPicked(name, true);
      return Boolean(name);
    },
  };
}

// A menu for many classes, and a box for any number on the scale. Enter makes it final.
function labelField(title, { names, range }, whenPicked) {
  const field = range
    ? Object.assign(make("input"), { type: "text", autocomplete: "off", inputMode: range[0] < 0 ? "text" : "decimal" })
    : make("select", "", new Option("None", ""), ...names.map((name) => new Option(name, name)));
  const hint = make("small", "", range ? `A number from ${range[0]} to ${range[1]}, then Enter` : "Type or choose one, then Enter");
  const labelIn = (text) => {
    const isNumber = range && /^[-+]?(\d+[.,]?\d*|[.,]\d+)$/.test(text) && !(range[1] >= 1000 && /,\d{3}$/.test(text));
    const value = isNumber ? Number(text.replace(",", ".")) : NaN;
    return !range ? text : value >= range[0] && value <= range[1] ? String(value) : "";
  };
  const pick = (isFinal) => {
    const text = field.value.trim(), label = labelIn(range ? text : field.value), isOffTheScale = Boolean(text) && !label;
    field.setAttribute("aria-invalid", isOffTheScale);
    whenPicked(label, isFinal && Boolean(label));
  };
  field.setAttribute("aria-label", title);
  field.addEventListener("input", () => pick(false));
  field.addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    pick(true);
  });
  return { controls: [field, hint], field, show: (label) => document.activeElement !== field && (field.value = label) };
}

// A spreadsheet would run a text that starts like a formula. A number, such as -1, is none. This is `escaped` of cells.py.
function csvCell(text, isNumber) {
  const cell = !isNumber && /^'*\s*[-=+@]/.test(text) ? `'${text}` : text;
  return /[",;\t\r\n]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell;
}

// A criterion has `name` and `choices`, and a row is an id followed by a label for each criterion.
// Under `preference`, a file names a candidate by a word of the item's, since its letter may change.
const savedAs = (label, words = {}) => (Object.hasOwn(words, label) ? words[label] : label);

function saveLabels(fileName, criteria, rows) {
  const header = ["id", ...criteria.map(({ name }) => name ?? "gold")].map((name) => csvCell(name));
  const cells = rows.map(([id, ...labels]) => [csvCell(id), ...labels.map((label, at) => csvCell(label, criteria[at].choices.range))]);
  // Without a byte-order mark, Excel reads accents in the system's code page.
  const text = `\ufeff${[header, ...cells].map((row) => `${row.join(",")}\r\n`).join("")}`;
  const href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
  Object.assign(make("a"), { href, download: fileName }).click();
}
