# Seurat's clusters of a given graph: FOLDER holds its CSR arrays as doubles, and gets the labels.
folder <- commandArgs(TRUE)[1]
load_array <- function(name) {
  path <- file.path(folder, name)
  readBin(path, "double", file.size(path) / 8)
}
offsets <- load_array("indptr")
cells <- paste0("cell", seq_along(offsets[-1]))
graph <- Matrix::sparseMatrix(
  i = load_array("indices") + 1, p = offsets, x = load_array("data"), dimnames = list(cells, cells)
)
found <- Seurat::FindClusters(SeuratObject::as.Graph(graph), resolution = 0.5, verbose = FALSE)
writeBin(as.double(found[[1]]), file.path(folder, "labels"))
