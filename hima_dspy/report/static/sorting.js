(() => {
  "use strict";
  const collator = new Intl.Collator(undefined, { numeric: true });

  function sortBy(table, heading) {
    const body = table.tBodies[0];
    const cellOf = (row) => row.cells[heading.cellIndex].dataset;
    const isNumber = body.rows.length > 0 && "number" in cellOf(body.rows[0]);
    const before = heading.getAttribute("aria-sort");
    const descending = before ? before === "ascending" : isNumber;
    const rows = [...body.rows].sort((...pair) => {
      const [one, other] = pair.map((row) => cellOf(row).number ?? cellOf(row).value);
      // A missing value is not a low one, so it goes last either way.
      if (one === "" || other === "") return (one === "") - (other === "");
      return (isNumber ? one - other : collator.compare(one, other)) * (descending ? -1 : 1);
    });
    body.append(...rows);
    for (const each of heading.parentElement.cells) each.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
  }

  for (const table of document.querySelectorAll("[data-sortable]")) {
    for (const heading of table.tHead.rows[0].cells) {
      heading.querySelector("button").addEventListener("click", () => sortBy(table, heading));
    }
  }
})();
