"use strict";
const [words, choice, shown] = ["words", "status", "shown"].map((id) => document.getElementById(id));
const textOf = (row) => Array.from(row.querySelectorAll("th, td:first-child, dd"), (it) => it.textContent).join(" ").toLowerCase();
const namespaces = Array.from(document.querySelectorAll("tbody"), (body) => {
  const [heading, ...rows] = body.rows;
  const name = textOf(heading);
  return { body, heading, name, rows: rows.map((row) => ({ row, text: `${name} ${textOf(row)}` })) };
});

// A blocker or a danger is looked up by name: as a word it would also find much else.
function filter(key, value) {
  const wanted = words.value.toLowerCase().split(/\s+/);
  const fits = (row, text) =>
    (!choice.value || row.dataset.status === choice.value) &&
    (key ? row.dataset[key]?.split(" ").includes(value) : wanted.every((word) => text.includes(word)));
  let visible = 0, all = 0;
  for (const { body, heading, name, rows } of namespaces) {
    const before = visible;
    for (const { row, text } of rows) {
      row.hidden = !fits(row, text);
      if (!row.hidden) visible += 1;
    }
    all += rows.length;
    body.hidden = visible === before && !fits(heading, name);
  }
  shown.value = `${visible} of ${all} shown`;
}

words.addEventListener("input", () => filter());
choice.addEventListener("input", () => filter());
for (const [kind, key] of [["blocker", "blockers"], ["danger", "danger"]]) {
  for (const button of document.querySelectorAll(`button.${kind}`)) {
    button.addEventListener("click", () => {
      words.value = button.value;
      choice.value = "";
      filter(key, button.value);
    });
  }
}
document.querySelector(".filter").hidden = false;
filter();
