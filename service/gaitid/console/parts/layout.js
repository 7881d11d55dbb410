// The arrangements that screens share.

import { h } from "../dom.js";

export function heading(title, lead, ...actions) {
  return h(
    "header",
    { class: "heading" },
    h("div", {}, h("h1", { tabindex: -1 }, title), h("p", {}, lead)),
    actions,
  );
}

/** `beside` stands on the title's line. */
export function card(title, content, beside) {
  return h("section", { class: "card" }, h("header", {}, h("h2", {}, title), beside), content);
}

/** `columns` maps each title to a function that gives a row's cell. */
export function table(label, columns, rows) {
  const cells = Object.entries(columns);
  return h(
    "table",
    { "aria-label": label },
    h(
      "thead",
      {},
      h(
        "tr",
        {},
        cells.map(([title]) => h("th", { scope: "col" }, title)),
      ),
    ),
    h(
      "tbody",
      {},
      rows.map((row) =>
        // A narrow screen stacks the cells, each beside its title.
        h(
          "tr",
          {},
          cells.map(([title, cell]) =>
            h("td", { "data-title": title }, h("div", {}, cell(row) ?? nothing())),
          ),
        ),
      ),
    ),
  );
}

/** Labelled values, from `[label, value]` pairs. */
export function facts(pairs, kind = "") {
  return h(
    "dl",
    { class: `facts ${kind}` },
    pairs.map(([label, value]) =>
      h("div", {}, h("dt", {}, label), h("dd", {}, value ?? nothing())),
    ),
  );
}

export function badge(text, tone = "") {
  return h("span", { class: `badge ${tone}` }, text);
}

export function muted(...text) {
  return h("span", { class: "muted" }, text);
}

function nothing() {
  return muted("–");
}
