// Counting and choosing cells. A set of cells is a mask with one byte for each cell.

import { decoded, result } from "./result.js";

export const MISSING = { name: "no value", color: result.missing_color };

/** The categories of a column that occur among the cells of `mask` (all by default). */
export function tally({ codes, categories, colors }, mask) {
  const sizes = new Uint32Array(categories.length + 1);
  for (let cell = 0; cell < codes.length; cell++) if (!mask || mask[cell]) sizes[codes[cell]]++;
  const groups = categories.map((name, i) => ({ name, color: colors[i], code: i + 1 }));
  return [...groups, { ...MISSING, code: 0 }]
    .map((group) => ({ ...group, size: sizes[group.code] }))
    .filter((group) => group.size);
}

export const largestFirst = (groups) => groups.toSorted((a, b) => b.size - a.size);

/** Labels are listed by size; clusters and samples keep their own order. */
export const listed = (column) =>
  column.group === "Labels" ? largestFirst(tally(column)) : tally(column);

/** `sizes[row code][column code]`. */
export function crossTable(rows, columns) {
  const row = () => new Uint32Array(columns.categories.length + 1);
  const sizes = Array.from({ length: rows.categories.length + 1 }, row);
  rows.codes.forEach((code, cell) => sizes[code][columns.codes[cell]]++);
  return sizes;
}

/** For each group of `column`, by code: the groups of `other` among its cells, largest first. */
export function overlaps(column, other) {
  const groups = tally(other);
  const among = (sizes) => groups.map((group) => ({ ...group, size: sizes[group.code] }));
  return crossTable(column, other).map((sizes) => largestFirst(among(sizes)));
}

/** The mean of a column of numbers in each category, by code. */
export function meansBy(column, numbers) {
  const sums = new Float64Array(column.categories.length + 1);
  const sizes = sums.slice();
  numbers.codes.forEach((code, cell) => {
    if (!code) return;
    sums[column.codes[cell]] += decoded(numbers, code);
    sizes[column.codes[cell]]++;
  });
  return Array.from(sums, (sum, code) => (sizes[code] ? sum / sizes[code] : null));
}

export function maskOf({ codes }, code) {
  const mask = new Uint8Array(codes.length);
  for (let cell = 0; cell < codes.length; cell++) mask[cell] = codes[cell] === code;
  return mask;
}

export function cellsOf(mask) {
  const cells = [];
  for (let cell = 0; cell < mask.length; cell++) if (mask[cell]) cells.push(cell);
  return cells;
}

/** At most `most` items, spread evenly over the list. */
export function thinned(items, most) {
  if (items.length <= most) return items;
  return Array.from({ length: most }, (_, i) => items[Math.floor((i * items.length) / most)]);
}
