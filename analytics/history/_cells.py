"""Columns of text, handled one distinct value at a time."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from analytics._arrays import Ints
from analytics.history._dialect import CellError


@dataclass(frozen=True, eq=False)
class Labels:
    """Row i holds names[codes[i]], trimmed. An empty cell is ''."""

    names: list[str]
    codes: Ints

    @classmethod
    def of(cls, column: pa.Array) -> "Labels":
        encoded = column if pa.types.is_dictionary(column.type) else pc.dictionary_encode(column)
        names = [(name or "").strip() for name in encoded.dictionary.cast(pa.string()).to_pylist()]
        codes = encoded.indices.cast(pa.int64()).fill_null(len(names)).to_numpy()
        return cls([*names, ""], codes)

    def in_use(self) -> list[tuple[int, str]]:
        used = np.flatnonzero(np.bincount(self.codes, minlength=len(self.names)))
        return [(code, self.names[code]) for code in used.tolist()]

    def error(self, code: int, cause: str, remedy: str) -> CellError:
        return CellError(int(np.argmax(self.codes == code)), cause, remedy)


def is_text(column: pa.Array) -> bool:
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind))
