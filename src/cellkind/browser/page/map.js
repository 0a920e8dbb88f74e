// The map of the cells: WebGL points under an SVG layer of names, rings and the lasso.

import { Camera } from "./camera.js";
import { paint } from "./colors.js";
import { chooser, fill, html, iconButton, note, svg, swatch } from "./dom.js";
import { figureButtons } from "./export.js";
import { colorBar, figure, INK, key, MUTED, text } from "./figure.js";
import { number } from "./format.js";
import { cellAt, cellsInside } from "./geometry.js";
import { listenForGestures } from "./gestures.js";
import { listed, MISSING } from "./groups.js";
import { drawNames, placedNames } from "./map_names.js";
import { Points } from "./points.js";
import { loaded, result, valueOf } from "./result.js";
import { change, select, state, watch } from "./state.js";

const camera = new Camera();
const canvas = html("canvas");
const [nameLayer, ringLayer] = [svg("g"), svg("g", { fill: "none", stroke: INK })];
const outline = svg("polygon", { class: "lasso" });
const overlay = svg("svg", { class: "overlay" }, nameLayer, ringLayer, outline);
const tooltip = html("div", { class: "tooltip", hidden: true });
const surface = html("div", { class: "surface" }, canvas, overlay, tooltip);
const toolbar = html("div", { class: "toolbar" });
const tools = { lasso: false, names: true };
let points = Points.on(canvas);
let named = {};
let frame = null;

function drawPoints(density) {
  const { embedding, color, selection, comparison } = state;
  const spacing = Math.sqrt((camera.width * camera.height) / embedding.size);
  const size = Math.min(Math.min(Math.max(0.32 * spacing, 1.1), 8) * camera.zoom ** 0.6, 14);
  const scene = {
    places: embedding.codes,
    paint: paint(color),
    mask: (comparison ?? selection)?.mask,
  };
  points.draw(scene, camera, size, density);
}

function redraw() {
  frame ??= requestAnimationFrame(() => {
    frame = null;
    if (!camera.width) return;
    // Drawing at twice the size smooths the dots, unless they are too many to be more than a pixel.
    drawPoints(Math.max(devicePixelRatio, result.n_cells < 50_000 ? 2 : 1));
    fill(nameLayer, tools.names && drawNames(named.names, camera));
    drawRings();
    surface.dataset.drawn = state.color.name;
  });
}

/** Groups that lie apart are named; over genes, numbers and samples the labels give bearings. */
function placeNames() {
  const { color, embedding, labels } = state;
  const column = color.categories && color.group !== "Samples" ? color : labels;
  if (column === named.column && embedding === named.embedding) return;
  named = { column, embedding, names: column ? placedNames(embedding, column) : [] };
}

function drawRings(hovered = null) {
  const ring = (cell) => {
    const [cx, cy] = camera.toScreen(...state.embedding.codes.subarray(2 * cell, 2 * cell + 2));
    const rim = svg("circle", { cx, cy, r: 7, stroke: "white", "stroke-width": 5 });
    return [rim, svg("circle", { cx, cy, r: 7, "stroke-width": 2 })];
  };
  const isPlaced = (cell) => cell !== null && state.embedding.codes[2 * cell];
  fill(ringLayer, [state.cell, hovered].filter(isPlaced).map(ring));
}

function hover(point) {
  const cell = point && cellAt(state.embedding.codes, camera, point);
  drawRings(cell);
  tooltip.hidden = cell === null;
  if (cell === null) return;
  const rows = [...new Set([state.labels, state.color])].filter(Boolean).map((column) => {
    const value = valueOf(column, cell) ?? MISSING.name;
    const mark = column.colors && swatch(column.colors[column.codes[cell] - 1]);
    const shown = typeof value === "number" ? number(value) : value;
    return html("div", {}, html("small", {}, column.title), mark, shown);
  });
  fill(tooltip, rows);
  const [left, top] = point;
  const x = left > camera.width / 2 ? left - tooltip.offsetWidth - 14 : left + 14;
  const y = Math.min(top + 14, camera.height - tooltip.offsetHeight);
  tooltip.style.translate = `${Math.max(x, 0)}px ${y}px`;
}

/** The map as it is now, with its legend: the dots as an image and the rest as text and shapes. */
function mapFigure(density) {
  const { color, embedding } = state;
  const { width, height } = camera;
  drawPoints(density);
  const image = svg("image", { width, height, href: canvas.toDataURL() });
  redraw();
  const { ramp, range } = paint(color);
  const legend = color.categories
    ? key(listed(color), width + 8, 44, Math.floor((height - 44) / 17))
    : { parts: colorBar(ramp, width + 8, 38, 120, ...range.map(number)), width: 140 };
  return figure(
    color.title,
    width + Math.max(legend.width, 190) + 8,
    height,
    svg("svg", { width, height }, image, nameLayer.cloneNode(true)),
    text(12, height - 14, embedding.title, "start", { fill: MUTED }),
    text(width + 8, 22, color.title, "start", { "font-weight": 600 }),
    legend.parts,
  );
}

const thenRedraw =
  (action) =>
  (...details) => {
    action(...details);
    redraw();
  };

function drawToolbar() {
  const toggle = (icon, title, tool, value) => {
    const element = iconButton(icon, title, () => {
      tools[tool] = value ?? !tools[tool];
      drawToolbar();
      redraw();
    });
    element.ariaPressed = String(tools[tool] === (value ?? true));
    return element;
  };
  const showEmbedding = async (item) => change({ embedding: await loaded(item) });
  const embeddings = chooser(result.embeddings, state.embedding.name, showEmbedding);
  embeddings.ariaLabel = "Embedding";
  surface.classList.toggle("lassoing", tools.lasso);
  const group = (...members) => html("div", { class: "tools" }, members);
  fill(
    toolbar,
    embeddings,
    group(
      toggle("move", "Drag to move", "lasso", false),
      toggle("lasso", "Lasso (or hold Shift; Ctrl adds)", "lasso", true),
    ),
    group(
      iconButton(
        "plus",
        "Zoom in",
        thenRedraw(() => camera.zoomBy(1.6)),
      ),
      iconButton(
        "minus",
        "Zoom out",
        thenRedraw(() => camera.zoomBy(1 / 1.6)),
      ),
      iconButton(
        "fit",
        "Show all cells",
        thenRedraw(() => camera.fit()),
      ),
      toggle("text", "Names on the map", "names"),
    ),
    group(figureButtons("map", mapFigure)),
  );
}

export function map() {
  if (!state.embedding || !points) {
    const reason = state.embedding
      ? "The map needs WebGL 2, which is switched off in this browser. All else works without it."
      : "These cells have no embedding to draw. cellkind run makes one.";
    return html("div", { class: "map empty" }, note(reason));
  }
  watch(["embedding"], () => {
    camera.fit(state.embedding.extent);
    drawToolbar();
  });
  watch(["embedding", "color", "labels"], placeNames);
  watch(["embedding", "color", "labels", "selection", "comparison", "cell"], redraw);
  const resize = ([{ contentRect }]) =>
    Object.assign(camera, { width: contentRect.width, height: contentRect.height });
  new ResizeObserver(thenRedraw(resize)).observe(surface);
  // The browser may take the graphics card away, as when a laptop sleeps.
  canvas.addEventListener("webglcontextlost", (event) => event.preventDefault());
  canvas.addEventListener(
    "webglcontextrestored",
    thenRedraw(() => (points = Points.on(canvas))),
  );
  listenForGestures(surface, {
    hover,
    wantsLasso: () => tools.lasso,
    pan: thenRedraw((right, down) => camera.pan(right, down)),
    zoom: thenRedraw((factor, point) => camera.zoomBy(factor, point)),
    outline: (path) => outline.setAttribute("points", path.join(" ")),
    lasso: (path, options) =>
      select(cellsInside(state.embedding.codes, camera, path), "Lasso", options),
    click: (point) => change({ cell: cellAt(state.embedding.codes, camera, point) }),
  });
  return html("div", { class: "map" }, toolbar, surface);
}
