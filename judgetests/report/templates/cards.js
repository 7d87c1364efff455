// One item: a line that sums it up, and all that is known of it once it is opened.
const IMPLIED = new Map([["newly wrong", ["wrong", "changed"]], ["newly right", ["changed"]], ["invalid", ["wrong"]]]);
const SHORT_PROMPT = 300;

// The JSON in a reply as [path, text] entries, with the words before and after it. Null if it holds none.
function jsonIn(reply) {
  const entriesOf = (value, path) => {
    if (value === null || typeof value !== "object" || !Object.keys(value).length) return [[path, typeof value === "string" ? value : JSON.stringify(value)]];
    return Object.entries(value).flatMap(([key, part]) => entriesOf(part, path ? `${path}.${key}` : key));
  };
  for (const [opening, closing] of ["{}", "[]"]) {
    const start = reply.indexOf(opening), end = reply.lastIndexOf(closing) + 1;
    try {
      const value = JSON.parse(reply.slice(start, end)), before = reply.slice(0, start), after = reply.slice(end);
      const isRecord = start >= 0 && reply.includes("{") && Object.keys(value).length > 0 && (opening === "{" || typeof value[0] === "object");
      if (isRecord) return { entries: entriesOf(value, ""), before: before.replace(/(```\w*)?[\s[]*$/, ""), after: after.replace(/^[\s\]]*(```)?/, "").trim() };
    } catch {
      continue; // It is shown as it was written.
    }
  }
  return null;
}

function exactly(title, text, isOpen) {
  return text && Object.assign(foldable(title, make("pre", "", text), isOpen), { className: "exact" });
}

// The fields of the card's own criterion come first.
function reply(text, criterion) {
  const json = jsonIn(text);
  if (!json) return [text && clamped(make("pre", "reply", text))];
  const isOwn = ([path]) => Boolean(criterion) && path.split(/[._]/).join(" ").includes(criterion.split(/[._]/).join(" "));
  const entries = json.entries.toSorted((a, b) => isOwn(b) - isOwn(a)), words = (prose) => prose && make("div", "text", prose);
  return [clamped(make("div", "reply fields", words(json.before), pairs(entries), words(json.after))), exactly("The reply as written", text, false)];
}

function exchange(call, criterion) {
  const read = `${call.perturbation === "anchor" ? "Read as" : "Flipped, as shown"}: ${call.verdict}`;
  const [, thought = "", answer = call.reply] = call.reply.match(/^(.*<\/think(?:ing)?>)\s*(\S.*)$/s) ?? [];
  const thinking = [call.thinking, thought].filter(Boolean).join("\n");
  return make("div", "exchange", make("p", "quiet", [call.side?.toUpperCase(), read, call.probabilities].filter(Boolean).join(" · ")),
    foldable("Thinking", thinking && make("pre", "", thinking), false), ...reply(answer, criterion));
}

// The columns show what is the item's own, so a long prompt is folded, with all that every prompt shares.
function prompts({ exchanges, fields }, mayOpen) {
  return exchanges.map((call, at) => {
    const title = [call.perturbation === "anchor" ? "Prompt" : "Flipped prompt", call.side?.toUpperCase()].filter(Boolean).join(" for ");
    const text = call.prompt.join("");
    return exactly(title, text, mayOpen && at === 0 && (!fields.length || (text.length <= SHORT_PROMPT && call.prompt.length === 1)));
  });
}

function tile(name, value, remark, tone = "") {
  return make("span", tone, make("small", "", name), make("b", "", value), remark && make("small", "", remark));
}

function everyJudge(item) {
  const peers = listsSharing(item.list, "criterion"), ratings = item.detail?.ratings;
  const verdicts = peers.map((list) => tile(list.judge, itemIn(list, item.id)?.verdicts[0] ?? "not listed"));
  return (peers.length > 1 || ratings) && make("p", "tiles", tile("gold", item.gold), ratings && tile("raters", ratings), ...verdicts);
}

function everyCriterion(item) {
  const others = listsSharing(item.list, "judge").map((list) => itemIn(list, item.id)).filter(Boolean);
  const tiles = others.map((other) => {
    const isWrong = other.flags.includes("wrong");
    return tile(other.list.criterion, other.verdicts[0], `${isWrong ? "✕" : "✓"} gold ${other.gold}`, isWrong ? "failed" : "passed");
  });
  return others.length > 1 && make("p", "tiles criteria", ...tiles);
}

// A scene's plans, or a prompt's answers, with each judge's values and its pick.
function sideBySide(item) {
  if (!item.rivalry) return null;
  const rivals = item.list.items.filter((rival) => rival.rivalry?.key === item.rivalry.key)
    .sort((a, b) => compare(a.rivalry.name, b.rivalry.name));
  const keysOf = (rival) => rival.detail?.frames.map(([, key]) => key).filter((key) => key in pictures) ?? [];
  const head = (rival) => {
    const pictureKey = keysOf(rival).findLast((key) => !rivals.every((other) => keysOf(other).includes(key)));
    const picture = pictureKey && Object.assign(new Image(), { src: pictures[pictureKey], alt: "" });
    return Object.assign(make("th", rival === item ? "own" : "", picture, rival.rivalry.name), { scope: "col" });
  };
  const row = (name, cells) => make("tr", "", Object.assign(make("th", "", name), { scope: "row" }), ...cells);
  const marked = (value, mark, tone) => make("td", mark ? tone : "", value, mark && make("small", "", mark));
  const judged = (list) => {
    const items = rivals.map((rival) => itemIn(list, rival.id));
    const word = items.filter((rival) => rival?.rivalry?.picked).length > 1 ? "tied pick" : "pick";
    return row(list.judge, items.map((rival) =>
      marked(rival?.verdicts[0] ?? "not listed", rival?.rivalry?.picked && word, rival?.rivalry?.best ? "passed" : "failed")));
  };
  const missing = item.rivalry.size - rivals.length;
  const table = make("table", "rivals",
    make("caption", "", `Side by side${missing ? `, but for ${missing} left out of this page` : ""}`),
    make("thead", "", make("tr", "", make("td"), ...rivals.map(head))),
    make("tbody", "", row("gold", rivals.map((rival) => marked(rival.gold, rival.rivalry.best && "best", "best"))),
      ...listsSharing(item.list, "criterion").map(judged)));
  return watchForOverflow(Object.assign(make("div", "scroll", table), { tabIndex: 0 }));
}

// What the judge said, and why.
function reasons(item) {
  const { exchanges, rationale } = item.detail;
  const reasonless = exchanges.some((call) => call.probabilities) && item.flags.length > 0;
  return [
    make("div", "exchanges", ...exchanges.map((call) => exchange(call, item.list.criterion))),
    rationale
      ? make("div", "rationale", make("small", "", "Rationale, generated afterwards. It may not be the real cause."), make("div", "text", rationale))
      : reasonless && make("p", "quiet", "Probabilities give no reason. pytest --judge-rationales asks for one, if the judge can write."),
  ];
}

function evidence({ detail, list }, view) {
  const style = { isBrief: true, isShared: (list.isShared ??= sharedBy(detailedIn(list).map((item) => item.detail))) };
  // Results of earlier releases do not say which columns are whose.
  const content = columns({ sides: Object.fromEntries(list.candidates.map((side) => [side, side])), ...detail }, style);
  // Pictures with notes already show the case, and their columns are mostly coordinates.
  const isShownAlready = detail.frames.length > 0 && detail.notes.length > 0 && !list.candidates.length;
  return [
    !isShownAlready && content, pairs(detail.notes, style), isShownAlready && foldable("Columns", content, false),
    ...prompts(detail, !isShownAlready), foldable("Verdicts under each perturbation", pairs(detail.readings), orderOf(view).startsWith("moved")),
  ];
}

function body(item, view) {
  const { detail } = item, href = addressOf(openedAt({ ...FIRST_VIEW, judge: item.list.sectionId }, item));
  const link = make("p", "permalink", Object.assign(make("a", "", "Link to this item"), { href }));
  const said = detail ? reasons(item) : [make("p", "quiet", "Its prompt and reply are left out of this page.")];
  const lead = make("div", "lead", ...said, everyJudge(item), everyCriterion(item), detail && correctionPicker(item));
  const element = make("div", detail?.frames.length === 1 ? "card beside" : "card",
    lead, detail && frames(detail), make("div", "evidence", ...(detail ? evidence(item, view) : []), link), sideBySide(item));
  markHits(element, view.q);
  return element;
}

function summaryOf(item, view) {
  const fact = (name, value) => value && make("span", "", make("small", "", name), value);
  const flags = item.flags.filter((flag) => !item.flags.some((other) => IMPLIED.get(other)?.includes(flag)));
  const moved = orderOf(view).startsWith("moved") ? moveOf(item, orderOf(view)) : null;
  const [readingsThen, readingsNow] = item.repeats ?? [];
  return make("summary", "", make("b", "id", item.id), view.judge !== item.list.sectionId && make("span", "whose", item.list.title),
    fact("gold", item.gold), fact("judged", item.verdicts[0]), fact("flipped", item.verdicts[1]),
    fact(`under ${moved?.perturbation}`, moved?.verdict), fact("moved", moved?.move), fact("in all readings", readingsNow?.includes(", ") && readingsNow),
    fact("baseline", readingsThen ?? item.baseline?.join(", flipped ")),
    fact("route by the baseline's calibrator", item.routeAsRecorded), fact(item.routeAsRecorded ? "by today's" : "route", item.route),
    ...flags.map((flag) => make("em", flag.replace(" ", "-"), flag)), Object.assign(make("em", "corrected"), { hidden: true }),
    make("span", "quiet slices", item.slices.join(", ")));
}

// Its body is made when it is first opened.
function card(item, view, isOpen, whenToggled) {
  const summary = summaryOf(item, view), element = make("details", "item", summary);
  const fill = () => element.children.length === 1 && element.append(body(item, view));
  const setOpen = (open) => {
    if (open) fill();
    element.open = open;
  };
  element.addEventListener("toggle", () => element.open && fill());
  summary.addEventListener("click", (event) => {
    event.preventDefault();
    setOpen(!element.open);
    whenToggled(element);
  });
  setOpen(isOpen);
  return Object.assign(element, { item, setOpen });
}
