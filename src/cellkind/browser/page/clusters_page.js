// The page of clusters and their marker genes.

import { chooser, field, fill, html, note, section, swatch } from "./dom.js";
import { count, percent } from "./format.js";
import { overlaps, tally } from "./groups.js";
import { proportions } from "./proportions.js";
import { columnNamed, loaded, result } from "./result.js";
import { singlerResult, state } from "./state.js";
import { GENE_TEST_COLUMNS, geneList, groupLink, table } from "./table.js";

const markersOf = (name) => result.markers.filter(({ cluster }) => cluster === name);

async function clusterTable(clusters) {
  const pooled = columnNamed(`${singlerResult()}_label_by_cluster`);
  const [commonest, asWhole] = [state.labels, pooled && (await loaded(pooled))].map(
    (labels) => labels && overlaps(clusters, labels).map(([largest]) => largest),
  );
  const rows = tally(clusters).map((group) => ({
    group,
    cluster: group.name,
    cells: group.size,
    label: commonest?.[group.code].name,
    label_share: commonest?.[group.code].size / group.size,
    cluster_label: asWhole?.[group.code].name,
    markers:
      markersOf(group.name)
        .slice(0, 5)
        .map(({ gene }) => gene)
        .join(", ") || null,
  }));
  const named =
    (labels) =>
    (name, { group }) =>
      html("span", { class: "name" }, swatch(labels[group.code].color), name);
  const columns = [
    { key: "cluster", title: "Cluster", show: (_, { group }) => groupLink(clusters, group) },
    { key: "cells", title: "Cells", show: count },
    commonest && { key: "label", title: "Commonest label", show: named(commonest) },
    commonest && { key: "label_share", title: "Its share", show: percent },
    asWhole && { key: "cluster_label", title: "SingleR, cells pooled", show: named(asWhole) },
    result.markers.length &&
      result.marker_groups === "cluster" && {
        key: "markers",
        title: "Top markers",
        show: geneList,
      },
  ];
  const { element, save } = table("clusters", columns.filter(Boolean), rows);
  return section("Clusters", save, element);
}

function markerTable() {
  const names = [...new Set(result.markers.map(({ cluster }) => cluster))];
  const choices = names.map((name) => ({ name, title: name }));
  const holder = html("div");
  const meaning = note(
    "The best genes that are higher in this group than in all other cells. In and Out are the " +
      "shares of cells that have the gene. markers.csv has the whole list.",
  );
  function draw({ name }) {
    const { element, save } = table("markers", GENE_TEST_COLUMNS, markersOf(name), {
      pageSize: 15,
    });
    const choice = field(
      result.marker_groups === "cluster" ? "Cluster" : result.marker_groups,
      chooser(choices, name, draw),
    );
    fill(holder, section("Marker genes", [choice, save], meaning, element));
  }
  if (choices.length) draw(choices[0]);
  return holder;
}

export async function clustersPage() {
  const clusters = await loaded(columnNamed("cluster"));
  return [
    await clusterTable(clusters),
    markerTable(),
    !state.labels && (await proportions(clusters)),
  ];
}
