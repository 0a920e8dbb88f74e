"""R's objects as the `rdata` package parses them, seen as lists, vectors, tables and matrices."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from rdata.parser import CharFlags, RObject, RObjectType, parse_data
from scipy import sparse

from cellkind.errors import CellkindError, listing
from cellkind.io.compressed import compressed_rows
from cellkind.io.files import open_bytes
from cellkind.io.limits import check_shape
from cellkind.io.tables import storable_names

_NUMBERS = (RObjectType.LGL, RObjectType.INT, RObjectType.REAL)


class R:
    """One R object, or NULL. `r["name"]` is its slot, attribute or list element, or NULL."""

    def __init__(self, node: RObject | None) -> None:
        if node is not None and node.info.type is RObjectType.REF:
            node = node.referenced_object
        # An S4 slot holds a special symbol in place of NULL.
        is_null = node is None or node.info.type in (RObjectType.NILVALUE, RObjectType.SYM)
        self.type = None if is_null or node is None else node.info.type
        self.node: Any = node

    def __bool__(self) -> bool:
        return self.type is not None

    def __getitem__(self, name: str) -> "R":
        return self.elements.get(name) or self.attributes.get(name) or R(None)

    @cached_property
    def attributes(self) -> dict[str, "R"]:
        return dict(_pairs(self.node.attributes)) if self else {}

    @cached_property
    def elements(self) -> dict[str, "R"]:
        """Those of a list or an environment by name; unnamed ones by their number."""
        if self.type is RObjectType.LIST:
            return dict(_pairs(self.node))
        if self.type is RObjectType.ENV:
            buckets = [self.node.value.frame, *(self.node.value.hash_table.value or ())]
            return {name: value for bucket in buckets for name, value in _pairs(bucket)}
        if self.type is not RObjectType.VEC:
            return self.attributes["listData"].elements if "listData" in self.attributes else {}
        names = self.attributes["names"].strings() if "names" in self.attributes else []
        elements: dict[str, R] = {}
        for at, node in enumerate(self.node.value):
            name = (names[at] if names else "") or str(at + 1)
            elements[f"{name}-{at}" if name in elements else name] = R(node)
        return elements

    @property
    def classes(self) -> list[str]:
        return self.attributes["class"].strings() if "class" in self.attributes else []

    @property
    def is_matrix(self) -> bool:
        return len(self.shape) == 2 and (self.type in _NUMBERS or bool(self["x"] or self["i"]))

    @property
    def shape(self) -> tuple[int, ...]:
        size = self.attributes.get("dim") or self.attributes.get("Dim")
        return tuple(map(int, size.numbers())) if size else ()

    def numbers(self) -> np.ndarray:
        """A numeric vector, with NaN for NA."""
        values = self.node.value
        return (
            values.astype(float).filled(np.nan) if np.ma.is_masked(values) else np.asarray(values)
        )

    def strings(self) -> list[str]:
        """Any vector as names, among which NA is a name like any other."""
        column = self.column()
        return [] if column is None else ["NA" if pd.isna(x) else str(x) for x in column]

    def column(self) -> Any:
        """A vector or factor as a column for pandas, or None for anything else."""
        if self.type is RObjectType.STR:
            return np.array([_text(node) for node in self.node.value], object)
        if self.type not in _NUMBERS or len(self.shape) > 1:
            return None
        if levels := self.attributes.get("levels"):
            codes, names = pd.factorize(levels.column())
            return pd.Categorical.from_codes(
                np.append(-1, codes)[np.ma.filled(self.node.value, 0)],
                names,
                "ordered" in self.classes,
            )
        if "Date" in self.classes:
            return pd.to_datetime(self.numbers(), unit="D").strftime("%Y-%m-%d").to_numpy(object)
        if self.type is RObjectType.LGL and np.ma.is_masked(self.node.value):
            return pd.array(self.numbers(), "boolean")
        return self.numbers()

    def frame(self) -> pd.DataFrame:
        """The plain columns of a data.frame or DataFrame; numbered rows get a RangeIndex."""
        columns = (each.column() for each in self.elements.values())
        found = zip(storable_names(self.elements), columns, strict=True)
        table = pd.DataFrame({name: each for name, each in found if each is not None})
        table = table.astype({name: "category" for name in table if table[name].dtype.kind == "O"})
        names = self.attributes.get("row.names") or self.attributes.get("rownames")
        if names and names.type is RObjectType.STR:
            index = pd.Index(names.strings(), dtype=object)
            return table.set_axis(index) if table.shape[1] else pd.DataFrame(index=index)
        return table

    def dimnames(self) -> tuple[list[str], list[str]]:
        """The names of a matrix's rows and columns, each empty if there are none."""
        if "data.frame" in self.classes:
            return self["row.names"].strings(), self["names"].strings()
        sides = [*(self["dimnames"] or self["Dimnames"]).elements.values(), R(None), R(None)]
        return sides[0].strings(), sides[1].strings()

    def dense(self) -> np.ndarray:
        """A base matrix, in float32."""
        return self.numbers().reshape(self.shape, order="F").astype(np.float32, order="C")

    def transposed(self) -> sparse.csr_matrix:
        """A dense or sparse matrix with its columns as rows, in float32."""
        if "data.frame" in self.classes:
            return sparse.csr_matrix(self.frame().to_numpy(np.float32).T)
        if not self.is_matrix:
            raise CellkindError(
                f"Its values are a {listing(self.classes)} that keeps them outside this file. "
                'In R, load them with as(x, "dgCMatrix") and save the object again.'
            )
        n_rows, n_columns = self.shape
        check_shape(n_rows, n_columns)
        if not self["i"] and not self["j"]:
            whole = (self["x"] or self).numbers().astype(np.float32)
            return sparse.csr_matrix(whole.reshape(n_columns, n_rows))
        indices = (self["i"] or self["j"]).numbers()
        values = self["x"].numbers() if self["x"] else np.ones(len(indices))
        if not self["p"]:
            entries = values.astype(np.float32), (self["j"].numbers(), indices)
            return sparse.coo_matrix(entries, shape=(n_columns, n_rows)).tocsr()  # checks them
        if self["j"]:
            return compressed_rows(
                self["p"].numbers(), indices, values, (n_rows, n_columns)
            ).T.tocsr()
        matrix = compressed_rows(self["p"].numbers(), indices, values, (n_columns, n_rows))
        return matrix.maximum(matrix.T) if self["uplo"] else matrix


def load_r(path: Path) -> R:
    """The object in an .rds file, or the list of those in an .rda file."""
    with open_bytes(path) as stream:
        try:
            return R(parse_data(stream.read()).object)
        except NotImplementedError as error:
            raise CellkindError(
                f"It is damaged, or holds something that only R can read ({error}). "
                "In R, save the counts on their own with saveRDS."
            ) from error


def _pairs(node: Any) -> Iterator[tuple[str, R]]:
    while node is not None and node.info.type is RObjectType.LIST:
        tag, (value, following) = node.tag, node.value
        if tag is not None:
            yield _text((tag.referenced_object or tag).value) or "", R(value)
        node = following


def _text(node: RObject) -> str | None:
    if node.value is None:
        return None
    return node.value.decode("latin-1" if node.info.gp & CharFlags.LATIN1 else "utf-8", "replace")
