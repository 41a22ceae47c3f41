"""Columns of text, handled one distinct value at a time."""

from dataclasses import dataclass
from functools import cached_property
from uuid import UUID

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from analytics.compute.arrays import Ints, Mask
from analytics.history._dialect import CellError


@dataclass(frozen=True, eq=False)
class Labels:
    """Row i holds names[codes[i]], trimmed. An empty cell is ''."""

    names: list[str]
    codes: Ints

    @classmethod
    def of(cls, column: pa.Array) -> "Labels":
        if isinstance(column, pa.ExtensionArray):
            column = column.storage
        encoded = column if pa.types.is_dictionary(column.type) else pc.dictionary_encode(column)
        names = [(name or "").strip() for name in _as_text(encoded.dictionary)]
        codes = encoded.indices.cast(pa.int64()).fill_null(len(names)).to_numpy()
        return cls([*names, ""], codes)

    @cached_property
    def filled(self) -> Mask:
        return np.array([bool(name) for name in self.names])[self.codes]

    def in_use(self) -> list[tuple[int, str]]:
        used = np.flatnonzero(np.bincount(self.codes, minlength=len(self.names)))
        return [(code, self.names[code]) for code in used.tolist()]

    def error(self, code: int, cause: str, remedy: str) -> CellError:
        return CellError(int(np.argmax(self.codes == code)), cause, remedy)


def is_text(column: pa.Array) -> bool:
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def arrow_copy(data: bytes) -> pa.Buffer:
    """Bytes that Arrow owns.

    A thread of its pool that frees Python's bytes needs the GIL, and to ask for that while Python
    exits aborts the process.
    """
    copy = pa.BufferOutputStream()
    copy.write(data)
    return copy.getvalue()


def _as_text(cells: pa.Array) -> list[str | None]:
    # Parquet keeps a UUID as its 16 bytes.
    if cells.type == pa.binary(16):
        return [cell and str(UUID(bytes=cell)) for cell in cells.to_pylist()]
    return list(cells.cast(pa.string()).to_pylist())
