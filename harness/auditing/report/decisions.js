// The reviewer's decisions: kept in the browser, undone step by step, and saved as the file that decisions.py reads.
// An item is a position in the arrays of `data`, and a label is a position in `data.labels`, a list of class names.

const data = JSON.parse(document.getElementById("data").textContent);
const everyItem = data.ids.map((_, item) => item);
const labelNumbers = new Map(data.labels.map((names, label) => [JSON.stringify(names), label]));

function labelOf(chosen) {
  const names = data.classes.filter(name => chosen.includes(name)), key = JSON.stringify(names);
  if (!labelNumbers.has(key)) labelNumbers.set(key, data.labels.push(names) - 1);
  return labelNumbers.get(key);
}

class Decisions {
  work = new Map(); // item -> { label, at }, as decided in this browser; the label is null once it is cleared
  downloaded = new Map(); // item -> label, as in the last download
  steps = [];
  isKept = true;
  // Pages opened from files may share one storage. A slot names an item in every report on the same data.
  key = `harness-review-${data.format}-${data.fingerprint}`;

  load() {
    const items = [];
    data.slots.forEach((slot, item) => { items[slot] = item; });
    const unpacked = (groups = [], value) => new Map(groups.flatMap(([names, at, slots]) => {
      const label = names && labelOf(names);
      return slots.map(slot => [items[slot], value(label, at)]);
    }));
    try {
      const stored = JSON.parse(localStorage.getItem(this.key)) ?? {};
      this.work = unpacked(stored.work, (label, at) => ({ label, at }));
      this.downloaded = unpacked(stored.downloaded, label => label);
    } catch {
      this.isKept = false;
    }
  }

  /** Items are grouped by their decision, so that 100,000 of them fit into the storage. */
  keep() {
    const packed = (decided, decision) => {
      const groups = new Map();
      decided.forEach((value, item) => {
        const { label, at } = decision(value), key = `${label} ${at}`;
        if (!groups.has(key)) groups.set(key, [data.labels[label] ?? null, at, []]);
        groups.get(key)[2].push(data.slots[item]);
      });
      return [...groups.values()];
    };
    const stored = { work: packed(this.work, own => own), downloaded: packed(this.downloaded, label => ({ label, at: 0 })) };
    try {
      localStorage.setItem(this.key, JSON.stringify(stored));
      this.isKept = true;
    } catch {
      this.isKept = false;
    }
  }

  /** Whether this browser has a decision that is later than any that the audit was given. */
  isOwn(item) {
    const own = this.work.get(item);
    return own !== undefined && own.label !== null && own.at > data.checkedAt[item];
  }

  /** The label decided here or in an earlier round, or null. */
  of(item) {
    return this.isOwn(item) ? this.work.get(item).label : data.checked[item];
  }

  /** Takes pairs of an item and its label, or null to clear it, as one step. */
  decide(pairs) {
    const changes = pairs.filter(([item, label]) => label === null ? this.isOwn(item) : label !== this.of(item));
    if (changes.length) this.steps.push(changes.map(([item]) => [item, this.of(item)]));
    this.put(changes);
  }

  /** Returns the items that it changed. */
  undo() {
    const pairs = this.steps.pop() ?? [];
    this.put(pairs);
    return pairs.map(([item]) => item);
  }

  put(pairs) {
    const now = Date.now();
    for (const [item, label] of pairs) {
      // Clearing leaves an earlier round's decision. Another computer's clock may have been ahead when that was made.
      this.work.set(item, { label: label ?? data.checked[item], at: Math.max(now, data.checkedAt[item] + 1) });
    }
    this.keep();
  }

  get isDownloaded() {
    const isSaved = item => this.of(item) === (this.downloaded.has(item) ? this.downloaded.get(item) : data.checked[item]);
    return [...this.work.keys()].every(item => isSaved(item) || this.work.get(item).at <= data.checkedAt[item]);
  }

  /** The file's text. It has every round's decisions, and takes back those that only an earlier download has. */
  download() {
    const isTakenBack = item => this.downloaded.has(item) && this.work.has(item);
    const items = everyItem.filter(item => this.of(item) !== null || isTakenBack(item));
    const named = item => ({ id: data.ids[item], split: data.splits?.[item] });
    const spelt = label => label === null ? null : data.kind === "multi" ? data.labels[label] : data.labels[label][0];
    const lines = records => `[\n${records.map(record => `  ${JSON.stringify(record)}`).join(",\n")}\n ]`;
    const decided = items.map(item => ({
      ...named(item),
      label: spelt(this.of(item)),
      was: spelt(data.given[item]),
      at: new Date(this.isOwn(item) || this.of(item) === null ? this.work.get(item).at : data.checkedAt[item]),
    }));
    const { format, source, fingerprint } = data;
    const head = JSON.stringify({ format, source, items: everyItem.length, fingerprint }, null, 1).slice(0, -2);
    this.downloaded = new Map(items.filter(item => this.work.has(item)).map(item => [item, this.of(item)]));
    this.keep();
    return `${head},\n "decisions": ${lines(decided)},\n "sample": ${lines(data.sample.map(named))}\n}\n`;
  }
}
