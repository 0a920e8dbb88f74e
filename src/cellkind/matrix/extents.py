"""Reading a long HDF5 array straight from its place in the file.

HDF5 lets one thread read at a time, and every step would wait for it. Once it has said where the
chunks lie, plain file reads fetch and unpack them on all threads.
"""

import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import h5py
import numpy as np

from cellkind.parallel import over_ranges

_PIECE_VALUES = 2**21


@dataclass(frozen=True, eq=False)
class Extents:
    """A one-dimensional array in a file, as chunks of equal length. Slicing reads it."""

    path: Path
    dtype: np.dtype
    size: int
    chunk_size: int
    offsets: np.ndarray
    packed_bytes: np.ndarray | None  # of each chunk, if they are gzipped

    @classmethod
    def of(cls, dataset: Any) -> Self | None:
        """None for an array that is stored in any other way, which is left to its library."""
        if not _is_plain_numbers(dataset):
            return None
        dataset.file.flush()  # the user's program may have it open, with edits in a buffer
        path, size = Path(dataset.file.filename), dataset.size
        if dataset.chunks is None:
            offset = dataset.id.get_offset()
            return offset and cls(path, dataset.dtype, size, size, np.array([offset]), None)
        chunks: list[Any] = []
        dataset.id.chunk_iter(chunks.append)
        if not chunks:
            return None
        firsts, skipped_filters, offsets, lengths = zip(*chunks, strict=True)
        (chunk_size,) = dataset.chunks
        if any(skipped_filters) or np.ravel(firsts).tolist() != [*range(0, size, chunk_size)]:
            return None
        packed = np.array(lengths) if dataset.compression else None
        return cls(path, dataset.dtype, size, chunk_size, np.array(offsets), packed)

    def __getitem__(self, stretch: slice) -> np.ndarray:
        first, last, _ = stretch.indices(self.size)
        values = np.empty(max(last - first, 0), self.dtype)
        over_ranges(lambda a, b: self._fill(values[a:b], first + a), len(values), _PIECE_VALUES)
        return values

    def _fill(self, values: np.ndarray, first: int) -> None:
        width, chunk_bytes = self.dtype.itemsize, self.chunk_size * self.dtype.itemsize
        chunk, skipped = divmod(first * width, chunk_bytes)
        wanted = values.view(np.uint8).data
        with self.path.open("rb") as file:
            while wanted:
                if self.packed_bytes is None:
                    count = self._adjacent(chunk, skipped + len(wanted))
                    part = wanted[: count * chunk_bytes - skipped]
                    file.seek(self.offsets[chunk] + skipped)
                    if file.readinto(part) < len(part):
                        raise OSError("it ends too early")
                else:
                    count, part = 1, wanted[: chunk_bytes - skipped]
                    file.seek(self.offsets[chunk])
                    unpacked = _unpacked(file.read(self.packed_bytes[chunk]), chunk_bytes)
                    part[:] = unpacked[skipped : skipped + len(part)]
                wanted, chunk, skipped = wanted[len(part) :], chunk + count, 0

    def _adjacent(self, chunk: int, n_bytes: int) -> int:
        """How many of the chunks that hold these bytes follow each other in the file."""
        chunk_bytes = self.chunk_size * self.dtype.itemsize
        offsets = self.offsets[chunk : chunk - (-n_bytes // chunk_bytes)]
        return int(np.append(np.diff(offsets) != chunk_bytes, True).argmax()) + 1


def _is_plain_numbers(dataset: Any) -> bool:
    if not isinstance(dataset, h5py.Dataset) or dataset.ndim != 1 or dataset.file.userblock_size:
        return False
    layout = dataset.id.get_create_plist()
    filters = [layout.get_filter(number)[0] for number in range(layout.get_nfilters())]
    return (
        dataset.dtype.kind in "iuf"
        and dataset.id.get_type() == h5py.h5t.py_create(dataset.dtype)
        and filters in ([], [h5py.h5z.FILTER_DEFLATE])
    )


def _unpacked(packed: bytes, n_bytes: int) -> memoryview:
    unpacker = zlib.decompressobj()
    try:
        unpacked = unpacker.decompress(packed, n_bytes + 1)
    except zlib.error as error:
        raise OSError(str(error)) from error
    if len(unpacked) != n_bytes or not unpacker.eof:
        raise OSError("a chunk has the wrong length")
    return memoryview(unpacked)
