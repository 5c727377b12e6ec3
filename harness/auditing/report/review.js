// The review: which items are listed, the cursor, the selection, and the keys and buttons that act on them.

const PAGE = 50;
const $ = id => document.getElementById(id);
const isOpen = item => data.checked[item] === null;
const needsCheck = item => isOpen(item) && data.gold[item] === null;
const inSample = new Set(data.sample.filter(item => data.gold[item] === null));
const VIEWS = {
  sample: () => data.sample.filter(needsCheck),
  suspects: () => everyItem.filter(item => isOpen(item) && data.doubted[item]),
  votes: () => data.needVotes.filter(isOpen),
  all: () => everyItem,
  decided: () => everyItem.filter(item => review.decisions.of(item) !== null),
};

const review = {
  decisions: new Decisions(),
  view: "",
  listed: [],
  cursor: 0,
  selected: new Set(),
  words: [],
  annotator: null,

  open(view) {
    this.view = view;
    history.replaceState(null, "", `#${view}`);
    for (const part of document.querySelectorAll("[data-views]")) part.hidden = !part.dataset.views.split(" ").includes(view);
    for (const tab of $("tabs").children) tab.setAttribute("aria-current", tab.value === view);
    this.filter();
  },

  /** The list changes only here, so an item stays in its place when it is decided. */
  filter() {
    const form = $("filters").elements, value = name => this.view === "sample" ? "" : form[name]?.value ?? "";
    const typed = value("search").normalize().split(/\s+/).filter(Boolean);
    this.words = typed.map(word => new RegExp(word.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&"), "iu"));
    this.annotator = value("annotator") === "" ? null : Number(value("annotator"));
    const theirs = item => votesOn(item).find(vote => vote.who === this.annotator);
    const has = (labels, name) => item => data.labels[labels[item]].includes(data.classes[value(name)]);
    const matches = item => this.words.every(word =>
      word.test(data.texts?.[item] ?? "") || word.test(data.second?.[item] ?? "") || word.test(data.ids[item]));
    const shows = {
      open: item => this.decisions.of(item) === null,
      changed: item => ![null, data.given[item]].includes(this.decisions.of(item)),
      confirmed: item => this.decisions.of(item) === data.given[item],
      conflict: item => data.conflicts[item] > 0,
      dissent: item => votesOn(item).some(({ who, label }) => label !== data.given[item] && who === (this.annotator ?? who)),
    };
    const tests = [
      value("label") && has(data.given, "label"),
      value("suggested") && (item => has(data.suggested, "suggested")(item) && !has(data.given, "suggested")(item)),
      value("verdict") && (item => data.verdicts[item] === value("verdict")),
      value("split") && (item => data.splits[item] === value("split")),
      this.annotator !== null && theirs,
      shows[value("show")],
      typed.length && matches,
    ].filter(Boolean);
    this.passes = item => tests.every(test => test(item));
    this.listed = (VIEWS[this.view]?.() ?? []).filter(this.passes);
    if (value("show") === "conflict") this.listed.sort((a, b) => data.conflicts[a] - data.conflicts[b]);
    this.cursor = tests.length ? 0 : Math.max(0, this.listed.findIndex(shows.open));
    this.selected.clear();
    const elsewhere = tests.length && this.view !== "all" ? everyItem.filter(this.passes).length - this.listed.length : 0;
    Object.assign($("elsewhere"), { hidden: !elsewhere, textContent: `${numeral(elsewhere)} more among all items` });
    $("reset").hidden = !tests.length;
    this.draw();
  },

  get first() {
    return this.cursor - this.cursor % PAGE;
  },

  draw() {
    const { listed, first, decisions, selected } = this, hadFocus = $("cards").contains(document.activeElement);
    $("cards").replaceChildren(...listed.slice(first, first + PAGE).map(item => card(item, this)));
    this.point(listed[this.cursor]);
    if (hadFocus) $("cards").querySelector(".current")?.focus({ preventScroll: true });
    $("count").textContent = selected.size ? `${numeral(selected.size)} selected` : counted(listed.length, "item");
    Object.assign($("select"), { checked: selected.size > 0, indeterminate: selected.size % listed.length > 0 });
    $("bulk").hidden = !selected.size;
    $("pager").hidden = listed.length <= PAGE;
    $("range").textContent = `Page ${first / PAGE + 1} of ${numeral(Math.ceil(listed.length / PAGE))}`;
    [$("previous").disabled, $("next").disabled] = [!first, first + PAGE >= listed.length];

    const isChanged = item => decisions.of(item) !== data.given[item], decided = VIEWS.decided();
    const changed = decided.filter(isChanged).length;
    const done = data.sample.filter(item => decisions.of(item) !== null || !needsCheck(item));
    const counts = { sample: `${done.length}/${data.sample.length}`, decided: numeral(decided.length) };
    for (const tab of $("tabs").children) if (tab.value in counts) tab.lastChild.textContent = counts[tab.value];
    $("sample-done").hidden = done.length < data.sample.length;
    $("sample-changed").textContent = counted(decided.filter(item => inSample.has(item) && isChanged(item)).length, "label");
    $("tally").textContent = `${numeral(changed)}\u00a0changed, ${numeral(decided.length - changed)}\u00a0confirmed`;
    $("unsaved").textContent = decisions.isDownloaded ? "" : "Not downloaded yet";
    $("not-kept").hidden = decisions.isKept;
    $("undo").disabled = !decisions.steps.length;
    $("download").disabled = !decided.length && !decisions.downloaded.size;
  },

  point(item) {
    this.cursor = Math.max(0, this.listed.indexOf(item, this.first));
    [...$("cards").children].forEach((own, at) => own.classList.toggle("current", at === this.cursor % PAGE));
  },

  go(position, block = "nearest") {
    const { first } = this;
    this.cursor = Math.max(0, Math.min(position, this.listed.length - 1));
    first === this.first ? this.point(this.listed[this.cursor]) : this.draw();
    const current = $("cards").querySelector(".current");
    current?.focus({ preventScroll: true });
    current?.scrollIntoView({ block: current.offsetHeight > 0.7 * innerHeight ? "start" : block });
  },

  decide(item, label) {
    this.decisions.decide([[item, label]]);
    say("");
    this.draw();
  },

  /** The item's label with this class: in place of its own, or in multi-label data added or taken out. */
  labelWith(item, name, isOn) {
    const others = isMulti ? data.labels[this.decisions.of(item) ?? data.given[item]].filter(own => own !== name) : [];
    return labelOf(isOn ? [...others, name] : others);
  },

  choose(item, name) {
    const isOn = isMulti && data.labels[this.decisions.of(item) ?? data.given[item]].includes(name);
    this.decide(item, this.labelWith(item, name, !isOn));
  },

  pick(item, then = () => {}) {
    askForClass(isMulti ? "Add or remove a label" : "Choose the label", name => { this.choose(item, name); then(); });
  },

  select(item) {
    if (this.view !== "sample" && !this.selected.delete(item)) this.selected.add(item);
    this.draw();
  },

  /** `rule` gives an item's new label, or undefined to leave it. The sample counts only if each item was read. */
  decideSelected(verb, rule) {
    const pairs = [...this.selected].map(item => [item, rule(item)]).filter(([, label]) => label !== undefined);
    const allowed = pairs.filter(([item]) => !inSample.has(item)), drawn = pairs.length - allowed.length;
    const left = this.selected.size - pairs.length;
    this.decisions.decide(allowed);
    say(`${verb} ${counted(allowed.length, "item")}.`,
      drawn && `Left ${drawn} of the sample, which is checked one by one.`,
      left && `It did not apply to ${numeral(left)}.`);
    this.selected.clear();
    this.draw();
  },

  undo() {
    const items = this.decisions.undo(), position = items.length === 1 ? this.listed.indexOf(items[0]) : -1;
    say(items.length && `Undid the decision on ${counted(items.length, "item")}.`);
    this.draw();
    if (position >= 0) this.go(position);
  },

  showVotesOf(who) {
    $("filters").reset();
    $("filters").elements.annotator.value = who;
    $("filters").classList.add("unfolded");
    this.open("all");
    $("review").scrollIntoView();
  },
};

function say(...sentences) {
  $("message").textContent = sentences.filter(Boolean).join(" ");
}

function askForClass(title, then) {
  const list = () => {
    const typed = $("class-search").value.toLowerCase(), rank = name => name.toLowerCase().indexOf(typed);
    const names = data.classes.filter(name => rank(name) >= 0);
    if (typed) names.sort((a, b) => rank(a) - rank(b) || a.length - b.length);
    $("class-list").replaceChildren(...names.map(name =>
      button("class", () => { $("picker").close(); then(name); }, element("bdi", {}, name))));
  };
  const onkeydown = event => {
    if (event.key !== "Enter" || event.isComposing) return;
    event.preventDefault();
    $("class-list").firstChild?.click();
  };
  Object.assign($("class-search"), { value: "", oninput: list, onkeydown, ariaLabel: title, placeholder: title });
  list();
  $("picker").showModal();
}

function download() {
  // The time is in the name because a browser would number a second file, and the commands would name the first.
  const time = new Date().toISOString().replace(/\D/g, "").replace(/(.{8})(.{6}).*/, "$1-$2");
  const name = `${data.source.replace(/\..*/, "").replace(/[^\p{L}\p{N}]+/gu, "-")}-decisions-${time}.json`;
  const href = URL.createObjectURL(new Blob([review.decisions.download()], { type: "application/json" }));
  element("a", { href, download: name }).click();
  for (const place of document.querySelectorAll(".file")) place.textContent = name;
  review.draw();
  $("saved").showModal();
}

const undecided = labels => item => review.decisions.of(item) === null ? labels(item) : undefined;
const suggestion = item => isOpen(item) && data.suggested[item] !== data.given[item] ? data.suggested[item] : undefined;
const relabel = (title, verb, isOn) => askForClass(title, name =>
  review.decideSelected(verb, item => review.labelWith(item, name, isOn)));
const BULK = {
  a: () => review.decideSelected("Accepted the suggestion for", undecided(suggestion)),
  c: () => review.decideSelected("Confirmed", undecided(item => data.given[item])),
  l: () => relabel(isMulti ? "Add a label" : "Choose the label", "Labelled", true),
  r: () => isMulti && relabel("Remove a label", "Took the label off", false),
  x: () => review.decideSelected("Cleared", item => review.decisions.of(item) === data.checked[item] ? undefined : null),
  ...Object.fromEntries(classKeys.map((key, at) =>
    [key, () => review.decideSelected("Labelled", item => review.labelWith(item, data.classes[at], true))])),
};

function onKey(event) {
  const key = { ArrowDown: "j", ArrowUp: "k" }[event.key] ?? event.key.toLowerCase();
  const item = review.listed[review.cursor], isCommand = event.ctrlKey || event.metaKey;
  const advance = () => review.go(review.cursor + 1, "center");
  if (event.target.matches("[name=search]") && key === "enter") return review.go(0);
  if (event.target.matches("input[type=search], select, dialog *") || event.altKey || (isCommand && key !== "z")) return;
  if (key === " " && event.target.matches("button, input, summary")) return;
  const settle = label => { review.decide(item, label); advance(); };
  const onItem = item === undefined ? {} : {
    j: () => review.go(review.cursor + 1),
    k: () => review.go(review.cursor - 1),
    " ": () => review.select(item),
    a: () => review.view !== "sample" && suggestion(item) !== undefined && settle(suggestion(item)),
    c: () => settle(review.decisions.of(item) ?? data.given[item]),
    l: () => review.pick(item, isMulti ? undefined : advance),
    x: () => review.decide(item, null),
    ...Object.fromEntries(classKeys.map((own, at) => [own, () => {
      review.choose(item, data.classes[at]);
      if (!isMulti) advance();
    }])),
    ...(review.selected.size ? BULK : {}),
  };
  const search = () => { if (!$("filters").offsetParent) review.open("all"); $("filters").elements.search.focus(); };
  const action = { ...onItem, u: () => review.undo(), z: isCommand && (() => review.undo()), "/": search }[key];
  if (!action) return;
  event.preventDefault();
  if (!event.repeat || "jk".includes(key)) action(); // a key that is held down decides only one item
}

function start() {
  const tabs = [...$("tabs").children].map(tab => tab.value), asked = location.hash.slice(1);
  const clicks = {
    undo: () => review.undo(),
    download,
    previous: () => review.go(review.first - PAGE, "start"),
    next: () => review.go(review.first + PAGE, "start"),
    elsewhere: () => review.open("all"),
    reset: () => { $("filters").reset(); review.filter(); },
    unfold: () => $("filters").classList.toggle("unfolded"),
    select: () => { review.selected = new Set(review.selected.size ? [] : review.listed); review.draw(); },
    begin: () => { review.open($("begin").value); review.go(review.cursor, "center"); },
  };
  for (const [id, onclick] of Object.entries(clicks)) $(id).onclick = onclick;
  const onEach = (selector, act) => document.querySelectorAll(selector).forEach(own => { own.onclick = () => act(own); });
  onEach("#tabs button", tab => { review.open(tab.value); if (scrollY > $("review").offsetTop) $("review").scrollIntoView(); });
  onEach("#bulk button", own => BULK[own.value]());
  onEach("[data-annotator]", own => review.showVotesOf(Number(own.dataset.annotator)));
  onEach("dialog .close", own => own.closest("dialog").close());
  onEach("#sample-done button", download);
  Object.assign($("filters"), { oninput: () => review.filter(), onsubmit: event => event.preventDefault() });
  // A list that was used with the mouse gives the keys back to the review.
  $("filters").onchange = ({ target }) => { if (target.matches("select:hover")) target.blur(); };
  addEventListener("keydown", onKey);
  addEventListener("storage", event => { if (event.key === review.decisions.key) { review.decisions.load(); review.draw(); } });
  addEventListener("beforeunload", event => {
    if (!review.decisions.isKept && !review.decisions.isDownloaded) event.preventDefault();
  });
  review.decisions.load();
  review.open(tabs.includes(asked) ? asked : $("begin").value);
}

start();
