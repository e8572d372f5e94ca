"use strict";
const byId = (id) => document.getElementById(id);
const { cells, texts } = JSON.parse(byId("data").textContent);
// A run's texts, in the order in which page.py stores them.
const RUN_TAGS = ["h3", "p", "pre", "pre", "p"];

function openCell(button) {
  const row = button.parentElement;
  const release = row.parentElement.firstElementChild.children[[...row.children].indexOf(button)];
  const dialog = byId("details");
  dialog.querySelector("h2").textContent = `${row.firstElementChild.textContent}, ${release.textContent}`;
  const parts = cells[button.value].flatMap((run) =>
    run.map((text, at) => Object.assign(document.createElement(RUN_TAGS[at]), { textContent: texts[text] })));
  dialog.querySelector("div").replaceChildren(...parts);
  dialog.showModal();
}

function filter() {
  const [library, outcome, name] = ["library", "outcome", "name"].map((id) => byId(id).value);
  let total = 0;
  for (const grid of document.querySelectorAll(".grid")) {
    let shown = 0;
    for (const row of grid.querySelectorAll("[data-outcomes]")) {
      row.hidden = Boolean(library && library !== grid.dataset.library)
        || Boolean(outcome && !row.dataset.outcomes.split(" ").includes(outcome))
        || !row.firstElementChild.textContent.toLowerCase().includes(name.toLowerCase());
      shown += !row.hidden;
    }
    grid.hidden = !shown;
    total += shown;
  }
  byId("shown").textContent = `${total} shown`;
}

document.addEventListener("click", ({ target }) => target.matches(".row button") && openCell(target));
if (byId("filters")) {
  for (const event of ["input", "change"]) byId("filters").addEventListener(event, filter);
  byId("filters").addEventListener("submit", (event) => event.preventDefault());
  filter();
}
