// A rater's unsaved changes to one person. Each change remembers the saved rating that it was made on, so the server
// can tell when another page has saved that item since. Changes are kept in the browser until they are saved.
class Draft {
  static PREFIX = "hima-draft:";
  static DAYS_KEPT = 14;
  static same = (one, other) => one?.score === other?.score && one?.reason.trim() === other?.reason.trim();

  constructor(key, saved, items) {
    this.key = `${Draft.PREFIX}${key}:`;
    this.saved = saved;
    this.changes = new Map();
    this.isKept = true;
    this.#storing((storage) => {
      for (const name of Object.keys(storage).filter((each) => each.startsWith(Draft.PREFIX))) {
        if (Date.now() - JSON.parse(storage[name]).at > Draft.DAYS_KEPT * 864e5) storage.removeItem(name);
      }
      for (const item of items.filter((each) => storage[this.key + each])) {
        const { rating, base } = JSON.parse(storage[this.key + item]);
        this.#keep(item, rating, base);
      }
    });
  }

  get(item) {
    return this.changes.has(item) ? this.changes.get(item).rating : (this.saved[item] ?? null);
  }

  set(item, rating) {
    this.#keep(item, rating, this.changes.has(item) ? this.changes.get(item).base : (this.saved[item] ?? null));
  }

  submission() {
    const part = (name) => Object.fromEntries([...this.changes].map(([item, change]) => [item, change[name]]));
    return { ratings: part("rating"), based_on: part("base") };
  }

  // The rater now knows what is saved for these items. Whatever still differs from it, such as an edit that was made
  // while the save was under way, stays a change.
  settle(saved, items) {
    const wanted = items.map((item) => [item, this.get(item)]);
    this.saved = saved;
    for (const [item, rating] of wanted) this.#keep(item, rating, saved[item] ?? null);
  }

  #keep(item, rating, base) {
    const isChange = !Draft.same(rating, this.saved[item]);
    if (isChange) this.changes.set(item, { rating, base });
    else this.changes.delete(item);
    const text = JSON.stringify({ rating, base, at: Date.now() });
    this.#storing((storage) => (isChange ? storage.setItem(this.key + item, text) : storage.removeItem(this.key + item)));
  }

  #storing(work) {
    try {
      work(localStorage);
    } catch {
      this.isKept = false;
    }
  }
}
