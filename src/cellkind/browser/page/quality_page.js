// The page of quality control: what was measured, where the limits lay and what was removed.

import { html, note, section, svg, swatch } from "./dom.js";
import { figureButtons } from "./export.js";
import {
  BLUE,
  box,
  figure,
  fitted,
  INK,
  line,
  ORANGE,
  scale,
  text,
  ticks,
  widest,
  xAxis,
} from "./figure.js";
import { count, number, percent } from "./format.js";
import { result } from "./result.js";
import { table } from "./table.js";

const WIDTH = 320;

function roundLogs(low, high) {
  const values = [0, 1, 2, 3, 4, 5, 6, 7].flatMap((power) =>
    [1, 2, 5].map((digit) => digit * 10 ** power),
  );
  const inside = values.map(Math.log10).filter((value) => value >= low && value <= high);
  return inside.length > 6 ? inside.filter(Number.isInteger) : inside;
}

/** One histogram for each sample, with the removed cells stacked on the kept ones. */
function histograms({ title, is_log, low, high, samples }) {
  const names = samples.map(({ name }) => name);
  const row = Math.max(130 / names.length, 34);
  const left = names.length > 1 ? Math.min(widest(names), 90) + 10 : 12;
  const x = scale(low, high, left, WIDTH - 14);
  const bottom = 26 + row * names.length;
  const rows = samples.map(({ kept, removed, limits }, i) => {
    const floor = 26 + row * (i + 1);
    const tallest = Math.max(...kept.map((size, bin) => size + removed[bin]));
    // Even one removed cell must be seen.
    const height = (size) => size && Math.max((size / tallest) * (row - 6), 1.5);
    const width = (x(high) - left) / kept.length;
    const bar = (bin, base, size, color) =>
      size && box(left + bin * width, base - height(size), width - 0.5, height(size), color);
    return [
      kept.map((size, bin) => [
        bar(bin, floor, size, BLUE),
        bar(bin, floor - height(size), removed[bin], ORANGE),
      ]),
      line(left, floor, x(high), floor),
      limits.map((limit) =>
        line(x(limit), floor - row + 3, x(limit), floor, INK, { "stroke-dasharray": "3 2" }),
      ),
      names.length > 1 && text(left - 6, floor - 8, fitted(names[i], 90), "end"),
    ];
  });
  const axis = is_log
    ? xAxis(x, roundLogs(low, high), 26, bottom, (value) => count(Math.round(10 ** value)))
    : xAxis(x, ticks(low, high), 26, bottom);
  const heading = text(left, 10, title, "start", { "font-weight": 600, "font-size": 12 });
  return figure(title, WIDTH, bottom + 22, heading, axis, rows);
}

function sideBySide(charts) {
  const placed = charts.map((chart, i) =>
    svg("g", { transform: `translate(${i * WIDTH})` }, chart.cloneNode(true)),
  );
  return figure("Quality", WIDTH * charts.length, charts[0].getAttribute("height"), placed);
}

export function qualityPage() {
  const { measures, samples, reasons } = result.quality;
  const charts = measures.map(histograms);
  const sampleColumns = [
    { key: "sample", title: "Sample" },
    { key: "kept", title: "Kept", show: count },
    { key: "removed", title: "Removed", show: count },
    { key: "median_genes", title: "Median genes", show: number },
    { key: "median_counts", title: "Median counts", show: number },
    { key: "min_genes", title: "Limit: genes ≥", show: number },
    { key: "max_genes", title: "Limit: genes <", show: number },
    { key: "min_counts", title: "Limit: counts ≥", show: number },
    { key: "max_counts", title: "Limit: counts <", show: number },
    { key: "max_mt", title: "Limit: mito. % <", show: number },
  ].filter(({ key }) => samples.some((sample) => sample[key] != null));
  const reasonColumns = [
    { key: "reason", title: "Reason" },
    { key: "cells", title: "Cells", show: count },
    { key: "share", title: "Share of all cells", show: percent },
  ];
  const bySample = table("samples", sampleColumns, samples);
  const byReason = table("removed", reasonColumns, reasons);
  return [
    section(
      "Cell quality",
      figureButtons("quality", () => sideBySide(charts)),
      note(
        swatch(BLUE),
        "Kept cells. ",
        reasons.length && [swatch(ORANGE), "Removed cells. Dashed lines are the limits."],
      ),
      html("div", { class: "charts" }, charts),
    ),
    section("Samples and limits", bySample.save, bySample.element),
    reasons.length && section("Why cells were removed", byReason.save, byReason.element),
  ];
}
