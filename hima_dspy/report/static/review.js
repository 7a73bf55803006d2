(() => {
  "use strict";
  const form = document.getElementById("ratings");
  const outcome = document.getElementById("outcome");
  const rows = [...document.querySelectorAll(".rate")];
  const itemOf = (row) => row.dataset.item;
  const reasonOf = (row) => row.querySelector('[type="text"]');
  const radiosOf = (row) => [...row.querySelectorAll('[type="radio"]')];
  const draft = new Draft(form.dataset.draft, JSON.parse(form.dataset.saved), rows.map(itemOf));
  // A reason belongs to the score that it was written for, and comes back with it.
  const reasons = new Map();
  let isSaving = false;

  function tell(text, isError = false) {
    outcome.textContent = text;
    outcome.classList.toggle("error", isError);
  }

  // A score that is already saved, as from a blind rating, stands without one.
  const needsReason = (row, rating = draft.get(itemOf(row))) =>
    Boolean(rating) && "model" in row.dataset && draft.changes.has(itemOf(row)) && rating.score !== Number(row.dataset.model);
  const lacksReason = (row) => needsReason(row) && !draft.get(itemOf(row)).reason.trim();

  // This total is only a preview: the server adds up what is saved.
  function show() {
    for (const row of rows) {
      const [rating, reason] = [draft.get(itemOf(row)), reasonOf(row)];
      for (const radio of radiosOf(row)) radio.checked = Number(radio.value) === rating?.score;
      if (reason.value.trim() !== (rating?.reason.trim() ?? "")) reason.value = rating?.reason ?? "";
      reason.required = needsReason(row);
      reason.placeholder = reason.required ? "Why do you differ from the model?" : "Reason (optional)";
    }
    const rated = rows.map((row) => draft.get(itemOf(row))).filter(Boolean);
    const total = rated.reduce((sum, rating) => sum + rating.score, 0);
    const screen = total >= Number(form.dataset.cutOff) ? "positive" : "negative";
    document.getElementById("running").textContent =
      rated.length < rows.length ? `${rated.length} of ${rows.length} items rated` : `Your total: ${total}, ${screen}`;
  }

  function change(row, rating) {
    draft.set(itemOf(row), rating);
    row.querySelector(".conflict").textContent = "";
    tell(draft.changes.size ? "Not saved yet." : "");
    show();
  }

  function score(row, value) {
    const before = draft.get(itemOf(row));
    if (before) reasons.set(`${itemOf(row)} ${before.score}`, before.reason);
    change(row, value === null ? null : { score: value, reason: reasons.get(`${itemOf(row)} ${value}`) ?? "" });
  }

  // The whole item comes into view, and not only its field.
  function goTo(row, field = radiosOf(row).find((radio) => radio.checked) ?? radiosOf(row)[0]) {
    field.focus({ preventScroll: true });
    row.closest(".row").scrollIntoView({ block: "nearest" });
    field.scrollIntoView({ block: "nearest" });
  }

  const move = (row, step) => goTo(rows[rows.indexOf(row) + step] ?? row);

  function acceptRest() {
    for (const row of rows.filter((each) => "model" in each.dataset && !draft.get(itemOf(each)))) {
      score(row, Number(row.dataset.model));
    }
  }

  async function send(submission) {
    try {
      const body = JSON.stringify({ trace: form.dataset.trace, ...submission });
      const headers = { "Content-Type": "application/json" };
      return await (await fetch(location.href, { method: "POST", headers, body })).json();
    } catch {
      return { error: "The review server does not answer. Start it again, and save again. Your entries are kept." };
    }
  }

  function showConflicts(reply) {
    const clashing = rows.filter((row) => reply.conflicts.includes(itemOf(row)));
    for (const row of clashing) {
      const other = reply.ratings[itemOf(row)];
      const what = other ? `saved ${other.score}${other.reason && ` (${other.reason})`}` : "cleared this";
      row.querySelector(".conflict").textContent = `Another page has ${what}. Save again to replace that, or change this.`;
    }
    goTo(clashing[0]);
    tell("Not saved. Another page changed the same item.", true);
  }

  async function save(goesOn) {
    if (isSaving) return;
    const unexplained = rows.find(lacksReason);
    if (unexplained) {
      goTo(unexplained, reasonOf(unexplained));
      return tell("Not saved. Give a reason where you differ from the model.", true);
    }
    if (!draft.changes.size && !Object.keys(draft.saved).length) return tell("Choose a score first.", true);
    const submission = draft.submission();
    isSaving = true;
    tell("Saving.");
    const reply = await send(submission);
    isSaving = false;
    if (reply.error) return tell(`Not saved. ${reply.error}`, true);
    draft.settle(reply.ratings, reply.saved ? Object.keys(submission.ratings) : reply.conflicts);
    show();
    if (!reply.saved) return showConflicts(reply);
    if (draft.changes.size) return tell("Your latest change is not saved yet. The earlier ones are.", true);
    if (goesOn && reply.saved === "current") return location.assign(document.getElementById("next").href);
    const address = new URL(location.href);
    address.searchParams.set("saved", reply.saved);
    address.hash = "";
    location.replace(address);
  }

  function onKey(event) {
    const row = event.target.closest(".rate") ?? rows.find((each) => !draft.get(itemOf(each))) ?? rows[0];
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) return () => save(true);
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return null;
    if (event.target === reasonOf(row)) return event.key === "Enter" && (() => move(row, 1));
    if (/^[0-3]$/.test(event.key)) {
      return () => {
        score(row, Number(event.key));
        if (lacksReason(row)) goTo(row, reasonOf(row));
        else move(row, 1);
      };
    }
    // Elsewhere, Enter and the arrows keep their usual meaning.
    const inRow = event.target.type === "radio" && { arrowdown: () => move(row, 1), arrowup: () => move(row, -1) };
    const onNothing = event.target.type === "radio" || event.target === document.body;
    const keys = { a: acceptRest, x: () => score(row, null), s: () => document.getElementById("next").click() };
    return { ...keys, ...inRow, ...(onNothing && { enter: () => save(true) }) }[event.key.toLowerCase()];
  }

  for (const row of rows) {
    for (const radio of radiosOf(row)) radio.addEventListener("change", () => score(row, Number(radio.value)));
    reasonOf(row).addEventListener("input", ({ target }) => change(row, { ...draft.get(itemOf(row)), reason: target.value }));
    row.querySelector(".clear").addEventListener("click", () => score(row, null));
  }
  document.addEventListener("keydown", (event) => {
    const act = onKey(event);
    if (!act) return;
    event.preventDefault();
    // A key that is held down must not rate or skip one person after another.
    if (!event.repeat) act();
  });
  document.getElementById("accept-rest")?.addEventListener("click", acceptRest);
  document.getElementById("save-next").addEventListener("click", () => save(true));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    save(false);
  });
  addEventListener("beforeunload", (event) => {
    if (draft.changes.size && !draft.isKept) event.preventDefault();
  });
  if (draft.changes.size) tell("Not saved yet. These are the changes that you left.");
  show();
})();
