(() => {
  "use strict";
  const PAGE = 100;
  const find = (selector) => document.querySelector(selector);
  const parsed = (element) => JSON.parse(element.textContent);
  const items = parsed(find("#items"));
  const people = [...document.querySelectorAll("[data-person]")].map(parsed);
  const sides = [...document.querySelectorAll("[data-side]")];
  const list = find("#people tbody");
  let listed = [];
  let opened = null;

  // Strings become text nodes, so nobody's words are ever read as markup.
  function make(tag, className, ...children) {
    const element = Object.assign(document.createElement(tag), className ? { className } : {});
    element.append(...children.filter((child) => child !== null && child !== undefined && child !== ""));
    return element;
  }

  const runsOf = (person) => sides.map((side) => person.runs[side.value]);
  const totalOf = (run) => (run.total === null ? "failed" : String(run.total));
  const changedItems = ([one, other]) => items.filter((item) => one.scores[item] !== other.scores[item]);

  // A failure in one run alone is the largest difference. Items that cancel out still count, below any change of total.
  function gap(person) {
    const [one, other] = runsOf(person);
    if (one.total === null || other.total === null) return one.total === other.total ? 0 : Number.MAX_VALUE;
    const hasItems = Object.keys(one.scores).length && Object.keys(other.scores).length;
    return Math.abs(one.total - other.total) + (hasItems ? changedItems([one, other]).length / 100 : 0);
  }

  function verdict(person) {
    const [one, other] = runsOf(person);
    if (one.total === null || other.total === null) return "";
    const gain = Math.abs(one.total - person.gold) - Math.abs(other.total - person.gold);
    return gain > 0 ? "closer" : gain < 0 ? "further" : "as close";
  }

  function row(person) {
    const button = make("button", "", person.id);
    button.addEventListener("click", () => open(person, button));
    const figures = [String(person.gold), ...runsOf(person).map(totalOf)].map((text) => make("td", "figure", text));
    return make("tr", "", make("th", "", button), ...figures, make("td", "", verdict(person)));
  }

  function showMore() {
    list.append(...listed.slice(list.rows.length, list.rows.length + PAGE).map(row));
    find("#more").hidden = list.rows.length === listed.length;
  }

  function update() {
    const wanted = find("#find").value.trim().toLowerCase();
    const ranked = people.map((person) => [gap(person), person]).sort(([one], [other]) => other - one);
    const showsAll = find("#everyone").checked || wanted || sides[0].value === sides[1].value;
    listed = ranked.filter(([size, { id }]) => (size || showsAll) && id.toLowerCase().includes(wanted)).map((each) => each[1]);
    find("#count").textContent = `${ranked.filter(([size]) => size).length} of ${people.length} people differ, largest first.`;
    list.replaceChildren();
    showMore();
    if (opened) open(opened);
  }

  function itemCell(run, item) {
    const own = run.items?.[item] ?? { steps: [], audit: [], quotes: [] };
    const quotes = own.quotes.map(([unit, relation, question, words]) =>
      make("p", "", make("span", "faint", `${unit}, ${relation}. ${question} `), make("q", "", words)),
    );
    const remarks = [
      own.audit.length && `The audit objected: ${own.audit.join(", ")}.`,
      own.steps.length && `Changed from ${own.steps.join(", then from ")}.`,
      own.note && `Model's note, not a quote: ${own.note}`,
    ];
    const score = make("p", "", make("b", "", String(run.scores[item] ?? "none")), own.status && ` ${own.status}`);
    return make("td", "", score, ...quotes, ...remarks.filter(Boolean).map((text) => make("p", "faint", text)));
  }

  function totalCell(run) {
    const result = run.total === null ? `Failed: ${run.error}` : `${run.total}, screen ${run.screen}`;
    const risks = (run.risk ?? []).map((words) => make("p", "", make("span", "risk-badge", "Risk "), make("q", "", words)));
    return make("td", "", make("p", "", make("b", "", result)), ...risks);
  }

  function open(person, button) {
    opened = person;
    list.querySelector("[aria-current]")?.removeAttribute("aria-current");
    button?.setAttribute("aria-current", "true");
    const runs = runsOf(person);
    const changed = changedItems(runs);
    const heading = (text, truth) => make("th", "", text, truth === undefined ? "" : make("p", "faint", `true: ${truth}`));
    const rows = [...changed, ...items.filter((item) => !changed.includes(item))].map((item) =>
      make(
        "tr",
        changed.includes(item) ? "changed" : "",
        heading(item.replace("_", " ") + (changed.includes(item) ? " (differs)" : ""), person.goldItems[item]),
        ...runs.map((run) => itemCell(run, item)),
      ),
    );
    const head = make("thead", "", make("tr", "", ...["Item", ...sides.map((side) => side.value)].map((text) => make("th", "", text))));
    const total = make("tr", "", heading("Total", person.gold), ...runs.map(totalCell));
    find("#person").replaceChildren(make("h3", "", person.id), make("table", "", head, make("tbody", "", total, ...rows)));
  }

  list.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step) return;
    event.preventDefault();
    const next = event.target.closest("tr").sectionRowIndex + step;
    if (next === list.rows.length) showMore();
    const button = list.rows[next]?.querySelector("button");
    button?.focus();
    button?.click();
  });
  find("#more").addEventListener("click", showMore);
  for (const control of [...sides, find("#find"), find("#everyone")]) control.addEventListener("input", update);
  update();
})();
