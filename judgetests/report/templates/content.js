// What an item holds: its frames, its columns, a chat's turns and a pair's candidates.
const LONG_TEXT = 1200, WORTH_FOLDING = 160, FIRST_TURNS = 1, LAST_TURNS = 2;

// The frames of each camera or column stand together, in the order of time.
function frames(detail) {
  if (!detail.frames.length) return null;
  const bySource = new Map(), { pictures } = pageData;
  detail.frames.forEach(([caption, key], position) => {
    const source = detail.frame_sources?.[position] ?? "";
    const picture = key in pictures && Object.assign(new Image(), { src: pictures[key], alt: `${source} ${caption}`.trim() });
    const figure = picture && make("figure", "", picture, Object.assign(make("figcaption", "", caption), { title: caption }));
    if (figure) bySource.set(source, [...(bySource.get(source) ?? []), figure]);
  });
  const groups = [...bySource].map(([source, figures]) => make("div", "camera", source && make("b", "", source), ...figures));
  const counts = [...bySource.values()].map((figures) => figures.length);
  const missing = detail.frames.length - counts.reduce((sum, count) => sum + count, 0);
  const remarks = [detail.are_frames_withheld && "This judge sees none of these frames.", missing && `${missing} more not shown`];
  const element = make("div", groups.length > 1 ? "frames several" : "frames", ...groups,
    ...remarks.map((remark) => remark && make("p", "quiet", remark)));
  element.style.setProperty("--across", Math.min(4, Math.max(1, ...counts)));
  return element;
}

// A long text shows its start, and the rest on request.
function clamped(element) {
  const { length } = element.textContent;
  if (length <= LONG_TEXT) return element;
  const box = make("div", "clamped", element, button("unclamp", () => unclamp(box).focus({ preventScroll: true }), `Show all ${figure(length)} characters`));
  return Object.assign(box, { tabIndex: -1 });
}

function unclamp(box) {
  box.classList.remove("clamped");
  box.lastChild.remove();
  return box;
}

// A column is [name, text] or [name, turns], and a turn is [speaker, text].
const textsIn = (columns) => columns.flatMap(([, value]) => (Array.isArray(value) ? textsIn(value) : [value]));

// Gives a test for whether all of these items have a text, such as a system prompt.
function sharedBy(details) {
  const known = new Map(), has = (text) => (detail) => textsIn(detail.fields).includes(text);
  return (text) => {
    if (details.length < 2 || text.length < WORTH_FOLDING) return false;
    if (!known.has(text)) known.set(text, details.every(has(text)));
    return known.get(text);
  };
}

// `style` has `isShared`, and `isBrief` for a reader who skims, to whom long texts and chats are shown in part.
function passage(text, style) {
  const element = make("div", "text", text);
  if (style.isShared?.(text)) return foldable(`The same in every item (${count(text.length, "character")})`, element, false);
  return style.isBrief ? clamped(element) : element;
}

function chat(turns, style) {
  const elements = turns.map(([speaker, said]) => make("div", "turn", speaker && make("b", "", speaker), passage(said, style)));
  const start = FIRST_TURNS + (style.isShared?.(turns[0][1]) ? 1 : 0), middle = elements.slice(start, -LAST_TURNS);
  if (!style.isBrief || sum(middle, (turn) => turn.textContent.length) <= LONG_TEXT) return make("div", "chat", ...elements);
  const fold = foldable(`${count(middle.length, "more turn")}`, make("div", "chat", ...middle), false);
  return make("div", "chat", ...elements.slice(0, start), fold, ...elements.slice(-LAST_TURNS));
}

const valueOf = (value, style) => (Array.isArray(value) ? chat(value, style) : passage(value, style));
const pairs = (entries, style = {}) =>
  entries.length > 0 && make("dl", "", ...entries.flatMap(([name, value]) => [make("dt", "", name), make("dd", "", valueOf(value, style))]));

// Takes the turns that two chats open with out of both.
function commonOpening(sides) {
  const chats = sides.map((side) => side.find(([, value]) => Array.isArray(value)));
  if (!chats.every(Boolean)) return [];
  const [one, other] = chats.map(([, turns]) => turns), most = Math.min(one.length, other.length) - 1;
  const length = one.findIndex((turn, at) => at === most || turn[0] !== other[at][0] || turn[1] !== other[at][1]);
  sides.forEach((side, at) => side.splice(side.indexOf(chats[at]), 1, [chats[at][0], chats[at][1].slice(length)]));
  return length ? [["both", one.slice(0, length)]] : [];
}

// A pair's two candidates stand beside each other, below what they share.
function columns({ fields, sides = {} }, style) {
  const sideOf = ([name]) => [name, name.split(".")[0]].map((key) => Object.hasOwn(sides, key) && sides[key]).find(Boolean);
  const shared = fields.filter((field) => !sideOf(field));
  if (!Object.keys(sides).length || shared.length === fields.length) return pairs(shared, style);
  const ofEach = ["a", "b"].map((side) => fields.filter((field) => sideOf(field) === side)), opening = commonOpening(ofEach);
  const candidates = ofEach.map((entries, at) => make("div", "candidate", make("b", "", "AB"[at]),
    ...entries.flatMap(([name, value]) => [name !== "ab"[at] && make("small", "", name), valueOf(value, { ...style, isShared: null })])));
  return make("div", "", pairs([...shared, ...opening], style), make("div", "candidates", ...candidates));
}
