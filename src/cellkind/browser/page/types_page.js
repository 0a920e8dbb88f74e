// The page of cell types: their table, the unknown groups and the proportions.

import { chooser, field, note, section } from "./dom.js";
import { count, fixed } from "./format.js";
import { listed, meansBy, overlaps, tally } from "./groups.js";
import { proportions } from "./proportions.js";
import { columnNamed, labelColumns, loaded, result } from "./result.js";
import { change, state } from "./state.js";
import { geneList, groupLink, shareBar, table } from "./table.js";

async function typeTable(labels) {
  const optional = (name) => columnNamed(name) && loaded(columnNamed(name));
  const [confidence, clusters] = await Promise.all(["confidence", "cluster"].map(optional));
  // The confidence is that of the best call, and says nothing about any other column.
  const means = labels.name === "cell_type" && result.called && meansBy(labels, confidence);
  const homes = clusters && overlaps(labels, clusters);
  const mainClusters = ({ code, size }) =>
    homes[code]
      .filter((home, i) => !i || home.size >= size / 10)
      .map(({ name }) => name)
      .join(", ");
  const rows = listed(labels).map((group) => ({
    group,
    label: group.name,
    cells: group.size,
    share: group.size / result.n_cells,
    mean_confidence: means?.[group.code],
    clusters: homes && mainClusters(group),
  }));
  const columns = [
    { key: "label", title: "Label", show: (_, { group }) => groupLink(labels, group) },
    { key: "cells", title: "Cells", show: count },
    { key: "share", title: "Share", show: (share, { group }) => shareBar(share, group.color) },
    means && { key: "mean_confidence", title: "Mean confidence", show: fixed },
    homes && { key: "clusters", title: "Mostly in clusters" },
  ];
  const { element, save } = table("cell_types", columns.filter(Boolean), rows, { pageSize: 20 });
  const choose = async (column) => {
    await loaded(column);
    change({ labels: column, color: column });
  };
  const choice = field("Labels", chooser(labelColumns(), labels.name, choose));
  return section("Cell types", [choice, save], element);
}

async function unknownGroups() {
  if (!result.unknown_groups.length) return null;
  const column = columnNamed("unknown_group") && (await loaded(columnNamed("unknown_group")));
  const groups = column ? tally(column) : [];
  const link = (name) => {
    const group = groups.find((each) => each.name === String(name));
    return group ? groupLink(column, group) : String(name);
  };
  const columns = [
    { key: "group", title: "Group", show: link },
    { key: "n_cells", title: "Cells", show: count },
    { key: "nearest_label", title: "Nearest label" },
    { key: "genes", title: "Genes that set it apart", show: geneList },
  ];
  const { element, save } = table("unknown_groups", columns, result.unknown_groups);
  const meaning = note(
    "These cells match no label well. The reference may lack their type, or they may be damaged or doublets.",
  );
  return section("Unknown groups", save, meaning, element);
}

export const typesPage = () =>
  Promise.all([typeTable(state.labels), unknownGroups(), proportions(state.labels)]);
