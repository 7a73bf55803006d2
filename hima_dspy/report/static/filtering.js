(() => {
  "use strict";
  const search = document.getElementById("search");
  const cards = [...document.querySelectorAll("[data-show]")];
  const rows = [...document.querySelectorAll("[data-kinds]")].map((row) => [row, row.textContent.toLowerCase()]);
  // The address holds the choice, so that it is still there after Back.
  const choice = () => new URLSearchParams(location.hash.slice(1));

  function apply() {
    const [kind, text] = [choice().get("show"), choice().get("find") ?? ""];
    search.value = text;
    for (const card of cards) card.setAttribute("aria-pressed", card.dataset.show === kind);
    for (const [row, words] of rows) {
      row.hidden = !words.includes(text.trim().toLowerCase()) || Boolean(kind && !row.dataset.kinds.split(" ").includes(kind));
    }
    const shown = rows.filter(([row]) => !row.hidden).length;
    document.getElementById("shown").textContent = kind || text ? `Showing ${shown} of ${rows.length}.` : "";
  }

  function choose(key, value) {
    const chosen = choice();
    if (value) chosen.set(key, value);
    else chosen.delete(key);
    history.replaceState(null, "", `#${chosen}`);
    apply();
  }

  for (const card of cards) {
    card.addEventListener("click", () => choose("show", choice().get("show") === card.dataset.show ? "" : card.dataset.show));
  }
  search.addEventListener("input", () => choose("find", search.value));
  addEventListener("hashchange", apply);
  addEventListener("pageshow", apply);
  apply();
})();
