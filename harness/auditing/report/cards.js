// One item as a card: its text, its votes, and the buttons that decide its label.

const FEW_CLASSES = 9, MOST_VOTERS = 12;
const isMulti = data.kind === "multi";
// Classes that are digits are their own keys, so that 1 never means the class 0.
const classKeys = data.classes.every(name => /^\d$/.test(name))
  ? data.classes : data.classes.length <= FEW_CLASSES ? data.classes.map((_, at) => `${at + 1}`) : [];

/** An element. Strings among its children become text nodes, so users' text is never markup. */
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.flat(Infinity).filter(Boolean));
  return made;
}

const span = (className, ...children) => element("span", { className }, children);
const button = (className, onclick, ...children) => element("button", { className, onclick }, children);
const named = label => element("bdi", {}, data.labels[label].join(", ") || "no label");
const numeral = count => count.toLocaleString("en");
const counted = (count, noun) => `${numeral(count)} ${noun}${count === 1 ? "" : "s"}`;
const percent = share => `${Math.round(100 * share)}%`;

function votesOn(item) {
  const { starts, annotators, labels } = data.votes;
  return annotators.slice(starts[item], starts[item + 1]).map((who, at) => ({ who, label: labels[starts[item] + at] }));
}

function paragraph(className, text, words) {
  const parts = words.length ? text.split(new RegExp(`(${words.map(word => word.source).join("|")})`, "iu")) : [text];
  return element("p", { className, dir: "auto" }, parts.map((part, at) => at % 2 ? element("mark", {}, part) : part));
}

function voteLine(item, review) {
  if (data.shares) return data.shares[item].map(([name, share]) => span("", element("bdi", {}, name), ` ${percent(share)}`));
  const votes = votesOn(item), chosen = review.annotator;
  if (votes.length < 2 && votes[0].who < 0) return [];
  const namesIn = vote => data.labels[vote.label].length ? data.labels[vote.label] : ["no label"];
  const groups = [...new Set(votes.flatMap(namesIn))].map(name => [name, votes.filter(vote => namesIn(vote).includes(name))]);
  return groups.sort((a, b) => b[1].length - a[1].length).map(([name, group]) => {
    const people = group.filter(({ who }, at) => who >= 0 && (at < MOST_VOTERS || who === chosen));
    const links = people.map(({ who }, at) => [at > 0 && ", ",
      button(who === chosen ? "link voter chosen" : "link voter", () => review.showVotesOf(who), data.annotators[who])]);
    const voters = people.length > 0 && [" (", links, people.length < group.length && ", …", ")"];
    return span("", element("b", {}, element("bdi", {}, name), ` ×${group.length}`), voters);
  });
}

function evidence(item) {
  const verdict = data.verdicts[item], suspicion = data.suspicion[item], gold = data.gold[item];
  const steps = Math.abs([data.given, data.suggested]
    .map(labels => data.classes.indexOf(data.labels[labels[item]][0])).reduce((a, b) => a - b));
  return data.checked[item] !== null ? [span("", "checked in an earlier round")] : [
    verdict && span(suspicion >= 0.5 && data.suggested[item] !== data.given[item] ? "verdict strong" : "verdict", verdict),
    gold === null && span("", data.calibrated ? `${percent(suspicion)} likely to be wrong` : `suspicion ${suspicion.toFixed(2)}`),
    data.kind === "ordinal" && steps > 1 && span("", `the suggestion is ${steps} steps away`),
    data.conflicts[item] > 0 && span("", "the same text also has another label"),
    gold !== null && span("", "gold: ", named(gold)),
  ];
}

function classButtons(item, review, suggested) {
  const decided = review.decisions.of(item), given = data.labels[data.given[item]];
  const now = data.labels[decided] ?? given, hinted = data.labels[suggested] ?? [];
  const likely = new Set([given, now, hinted, ...votesOn(item).map(vote => data.labels[vote.label])].flat());
  const shown = data.classes.filter(name => classKeys.length || likely.has(name));
  const buttons = shown.map(name => {
    const key = classKeys[data.classes.indexOf(name)], isOn = now.includes(name);
    const marks = ["class", isOn && "on", !given.includes(name) && hinted.includes(name) && "hinted"];
    const made = button(marks.filter(Boolean).join(" "), () => review.choose(item, name),
      key && key !== name && element("kbd", {}, key), element("bdi", {}, name));
    made.setAttribute("aria-pressed", isOn);
    return made;
  });
  const other = button("class", () => review.pick(item), element("kbd", {}, "L"), isMulti ? "Add…" : "Other…");
  return [buttons, shown.length < data.classes.length && other];
}

/** In the sample, the audit's opinion is hidden, since it would sway the check that measures it. */
function card(item, review) {
  const decided = review.decisions.of(item), given = data.given[item], isBlind = review.view === "sample";
  const suggested = isBlind || data.checked[item] !== null || data.suggested[item] === given ? null : data.suggested[item];
  const state = decided === null ? "open" : decided === given ? "confirmed" : "changed";
  const actions = state === "open" ? [
    suggested !== null && button("accept", () => review.decide(item, suggested),
      element("kbd", {}, "A"), span("", "Accept ", named(suggested))),
    button("confirm", () => review.decide(item, given), element("kbd", {}, "C"), span("", "Confirm ", named(given))),
  ] : [
    state === "changed" ? span("state", "Changed from ", named(given), " to ", named(decided)) : span("state", "✓ Confirmed"),
    decided !== data.checked[item] && button("link", () => review.decide(item, null), "Clear"),
  ];
  const box = { type: "checkbox", ariaLabel: `Select ${data.ids[item]}`, checked: review.selected.has(item) };
  const made = element("li", { className: `card ${state}`, tabIndex: -1 },
    !isBlind && element("input", { ...box, onchange: () => review.select(item) }),
    element("div", { className: "content" },
      data.second?.[item] && paragraph("text second", data.second[item], review.words),
      data.texts && paragraph("text", data.texts[item], review.words),
      element("div", { className: "facts" },
        element("bdi", { className: "id" }, `#${data.ids[item]}`), data.splits && span("", data.splits[item]),
        !isBlind && evidence(item)),
      element("div", { className: "facts votes" }, voteLine(item, review))),
    element("div", { className: "choices" },
      element("div", { className: "actions" }, actions),
      element("div", { className: "classes" }, classButtons(item, review, suggested))));
  made.addEventListener("click", () => review.point(item), true);
  return made;
}
