// The panel about one cell.

import { html, iconButton, note, section, swatch } from "./dom.js";
import { number } from "./format.js";
import { cellNames, columnNamed, loaded, result, valueOf } from "./result.js";
import { change } from "./state.js";

const FIRST_SHOWN = ["edited_label", "cell_type", "confidence", "singler_label", "cluster"];

function facts(columns, cell) {
  const fact = (column) => {
    const value = valueOf(column, cell);
    if (value === null) return null;
    const shown = column.categories
      ? [swatch(column.colors[column.codes[cell] - 1]), value]
      : number(value);
    return [html("dt", {}, column.title), html("dd", {}, shown)];
  };
  return html("dl", {}, columns.map(fact));
}

export async function cellPanel(cell) {
  const [names] = await Promise.all([cellNames(), ...result.columns.map(loaded)]);
  const first = FIRST_SHOWN.map(columnNamed).filter(Boolean);
  const others = result.columns.filter((column) => !first.includes(column));
  return section(
    "One cell",
    iconButton("close", "Close this cell", () => change({ cell: null })),
    note(names[cell]),
    facts(first, cell),
    html(
      "details",
      { open: !result.live },
      html("summary", {}, "Other columns"),
      facts(others, cell),
    ),
  );
}
