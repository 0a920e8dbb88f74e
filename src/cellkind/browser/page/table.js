// Tables that can be sorted and saved.

import { button, fill, html, swatch } from "./dom.js";
import { csvButton } from "./export.js";
import { count, fixed, percent, pValue } from "./format.js";
import { colorBy, colorByGene, hasGene, selectGroup } from "./state.js";

/**
 * A table and the button that saves all of it. A column has a `key` into the rows (also its name
 * in the file), a `title` and perhaps `show(value, row)`.
 */
export function table(name, columns, rows, { pageSize = 100 } = {}) {
  const element = html("div", { class: "table", "data-name": name });
  let [sorted, shown, order] = [rows, pageSize, {}];
  const alignment = ({ key }) => rows.some((row) => typeof row[key] === "number") && "number";

  function sortBy(key) {
    const sign = order.key === key ? -order.sign : alignment({ key }) ? -1 : 1;
    const compare = (a, b) =>
      typeof a === "string" ? a.localeCompare(b, "en", { numeric: true }) : a - b;
    order = { key, sign };
    sorted = rows.toSorted((a, b) => sign * compare(a[key], b[key]));
    draw();
  }

  function draw() {
    const classes = columns.map(alignment);
    const head = columns.map(({ key, title }, i) => {
      const sort = order.key === key && (order.sign > 0 ? "ascending" : "descending");
      return html(
        "th",
        { class: classes[i], "aria-sort": sort },
        button(title, () => sortBy(key)),
      );
    });
    const entries = (row) =>
      columns.map(({ key, show = String }, i) =>
        html("td", { class: classes[i] }, row[key] == null ? "–" : show(row[key], row)),
      );
    const body = sorted.slice(0, shown).map((row) => html("tr", {}, entries(row)));
    const showMore = () => {
      shown += 100;
      draw();
    };
    fill(
      element,
      html("table", {}, html("thead", {}, html("tr", {}, head)), html("tbody", {}, body)),
      shown < rows.length &&
        button(`Show more (${count(rows.length)} in all)`, showMore, { class: "link" }),
    );
  }

  draw();
  const keys = columns.map(({ key }) => key);
  const save = csvButton(name, () => [keys, ...sorted.map((row) => keys.map((key) => row[key]))]);
  return { element, save };
}

/** A group's name, which leads to its cells on the map. */
export function groupLink(column, group) {
  const show = async () => {
    await colorBy(column);
    selectGroup(column, group);
  };
  return button([swatch(group.color), group.name], show, {
    class: "link name",
    title: "Show on the map",
  });
}

/** A gene's name, which colours the map if the page can get its values. */
const geneLink = (name) =>
  hasGene(name)
    ? button(name, () => colorByGene(name), { class: "link gene", title: "Show on the map" })
    : html("span", { class: "gene" }, name);

export const geneList = (names) => html("div", { class: "genes" }, names.split(", ").map(geneLink));

export function shareBar(share, color) {
  const bar = html("i", { style: { width: `${100 * share}%`, background: color } });
  return html("span", { class: "share" }, html("span", {}, bar), percent(share));
}

const wholePercent = (share) => `${Math.round(100 * share)}%`;

export const GENE_TEST_COLUMNS = [
  { key: "gene", title: "Gene", show: geneLink },
  { key: "log2_fold_change", title: "log₂ FC", show: fixed },
  { key: "pct_in", title: "In", show: wholePercent },
  { key: "pct_out", title: "Out", show: wholePercent },
  { key: "p_adjusted", title: "Adj. p", show: pValue },
];
