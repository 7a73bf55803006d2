(() => {
  "use strict";
  const form = document.getElementById("ratings");
  const outcome = document.getElementById("outcome");
  const rows = [...document.querySelectorAll(".rate")];
  const chosen = (row) => row.querySelector(":checked");
  const reasonOf = (row) => row.querySelector('[type="text"]');
  let isUnsaved = false;

  function tell(text, isError = false) {
    outcome.textContent = text;
    outcome.classList.toggle("error", isError);
  }

  // This total is only a preview: the server adds up what is saved.
  function refresh() {
    const rated = rows.filter(chosen);
    const total = rated.reduce((sum, row) => sum + Number(chosen(row).value), 0);
    const screen = total >= Number(form.dataset.cutOff) ? "positive" : "negative";
    document.getElementById("running").textContent =
      rated.length < rows.length ? `${rated.length} of ${rows.length} items rated` : `Your total: ${total}, ${screen}`;
    for (const row of rated) {
      // A score that is already saved, as from a blind rating, stands without one.
      const isNew = !chosen(row).defaultChecked || reasonOf(row).defaultValue !== "";
      reasonOf(row).required = "model" in row.dataset && chosen(row).value !== row.dataset.model && isNew;
      reasonOf(row).placeholder = reasonOf(row).required ? "Why do you differ from the model?" : "Reason (optional)";
    }
  }

  function edited() {
    isUnsaved = true;
    tell("Not saved yet.");
    refresh();
  }

  async function save() {
    const rating = (row) => [row.dataset.item, { score: Number(chosen(row).value), reason: reasonOf(row).value }];
    const ratings = Object.fromEntries(rows.filter(chosen).map(rating));
    if (Object.keys(ratings).length === 0) return tell("Choose a score first.", true);
    let reply;
    try {
      const body = JSON.stringify({ trace: form.dataset.trace, ratings });
      const headers = { "Content-Type": "application/json" };
      reply = await (await fetch(location.href, { method: "POST", headers, body })).json();
    } catch {
      reply = { error: "The review server does not answer. Your entries are still on this page." };
    }
    if (reply.error) return tell(`Not saved. ${reply.error}`, true);
    isUnsaved = false;
    const address = new URL(location.href);
    address.searchParams.set("saved", reply.saved);
    address.hash = "";
    location.replace(address);
  }

  for (const row of rows) row.addEventListener("input", edited);
  document.getElementById("accept-rest")?.addEventListener("click", () => {
    for (const row of rows.filter((each) => !chosen(each))) {
      row.querySelector(`[type="radio"][value="${row.dataset.model}"]`).checked = true;
    }
    edited();
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    save();
  });
  addEventListener("beforeunload", (event) => {
    if (isUnsaved) event.preventDefault();
  });
  refresh();
})();
