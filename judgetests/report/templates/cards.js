// One item: a line that sums it up, and all that is known of it once it is opened.
const IMPLIED = new Map([["newly wrong", ["wrong", "changed"]], ["newly right", ["changed"]], ["invalid", ["wrong"]]]);

const pairs = (entries) =>
  entries.length > 0 && make("dl", "", ...entries.flatMap(([name, text]) => [make("dt", "", name), make("dd", "", text)]));
const foldable = (title, content, open) => content && Object.assign(make("details", "", make("summary", "", title), content), { open });

// The frames of each camera or column stand together, in the order of time.
function frames(detail) {
  if (!detail.frames.length) return null;
  const bySource = new Map();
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

function exchange(call, isOpen) {
  const title = [call.perturbation === "anchor" ? "Prompt" : "Flipped prompt", call.side?.toUpperCase()].filter(Boolean).join(" for ");
  const read = `${call.perturbation === "anchor" ? "Read as" : "Flipped, as shown"}: ${call.verdict}`;
  return make("div", "exchange", foldable(title, call.prompt && make("pre", "", call.prompt), isOpen),
    foldable("Thinking", call.thinking && make("pre", "", call.thinking), isOpen), call.reply && make("pre", "reply", call.reply),
    make("p", "quiet", [call.side?.toUpperCase(), read, call.probabilities].filter(Boolean).join(" · ")));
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

// A pair's two candidates stand beside each other.
function columns(item) {
  const isCandidate = ([name]) => item.list.candidates.includes(name), { fields } = item.detail;
  const candidates = fields.filter(isCandidate).map(([name, text]) => make("p", "", make("small", "", name.toUpperCase()), text));
  return make("div", "", pairs(fields.filter((field) => !isCandidate(field))), candidates.length > 0 && make("div", "candidates", ...candidates));
}

function evidence(item, view) {
  const detail = item.detail;
  if (!detail) return [make("p", "quiet", "Its prompt and reply are left out of this page.")];
  const reasonless = detail.exchanges.some((call) => call.probabilities) && item.flags.length > 0;
  const rationale = detail.rationale
    ? make("p", "rationale", make("small", "", "Rationale, generated afterwards. It may not be the real cause."), detail.rationale)
    : reasonless && make("p", "quiet", "Probabilities give no reason. pytest --judge-rationales asks for one, if the judge can write.");
  // Pictures with notes already show the case, and their columns are mostly coordinates.
  const isShownAlready = detail.frames.length > 0 && detail.notes.length > 0 && !view.q;
  return [
    isShownAlready ? null : columns(item), pairs(detail.notes), isShownAlready && foldable("Columns", pairs(detail.fields), false),
    ...detail.exchanges.map((call, n) => exchange(call, n === 0 && !isShownAlready)), rationale,
    foldable("Verdicts under each perturbation", pairs(detail.readings), view.sort === "moved"),
  ];
}

function body(item, view) {
  const href = addressOf(openedAt({ ...FIRST_VIEW, judge: item.list.sectionId }, item));
  const link = make("p", "permalink", Object.assign(make("a", "", "Link to this item"), { href }));
  const text = make("div", "", everyJudge(item), everyCriterion(item), ...evidence(item, view), link);
  return make("div", item.detail?.frames.length === 1 ? "card beside" : "card", item.detail && frames(item.detail), text, sideBySide(item));
}

function summaryOf(item, view) {
  const fact = (name, value) => value && make("span", "", make("small", "", name), value);
  const flags = item.flags.filter((flag) => !item.flags.some((other) => IMPLIED.get(other)?.includes(flag)));
  const [, perturbation, perturbed, move] = (view.sort === "moved" && item.farthest) || [];
  const [readingsThen, readingsNow] = item.repeats ?? [];
  return make("summary", "", make("b", "id", item.id), view.judge !== item.list.sectionId && make("span", "whose", item.list.title),
    fact("gold", item.gold), fact("judged", item.verdicts[0]), fact("flipped", item.verdicts[1]),
    fact(`under ${perturbation}`, perturbed), fact("moved", move), fact("in all readings", readingsNow?.includes(", ") && readingsNow),
    fact("baseline", readingsThen ?? item.baseline?.join(", flipped ")),
    fact("route by the baseline's calibrator", item.routeAsRecorded), fact(item.routeAsRecorded ? "by today's" : "route", item.route),
    ...flags.map((flag) => make("em", flag.replace(" ", "-"), flag)), make("span", "quiet slices", item.slices.join(", ")));
}

function card(item, view, open, whenToggled) {
  const summary = summaryOf(item, view), element = make("details", "item", summary);
  const fill = () => element.children.length === 1 && element.append(body(item, view));
  element.addEventListener("toggle", fill);
  summary.addEventListener("click", () => {
    fill();
    whenToggled(item, !element.open);
  });
  if (open) fill();
  return Object.assign(element, { open });
}
