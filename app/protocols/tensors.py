"""The Open Inference Protocol's tensors, as JSON or as the bytes of Triton's binary extension."""

import math
import struct
from collections.abc import Sequence
from io import BytesIO
from itertools import chain
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, NonNegativeInt

from core.data.cells import Cell, as_text, quote
from core.data.schema import Label
from core.errors import InputError

Datatype = Literal[
    "BOOL", "UINT8", "UINT16", "UINT32", "UINT64", "INT8", "INT16", "INT32", "INT64", "FP16", "FP32", "FP64", "BYTES"
]
Parameters = Annotated[dict[str, Any], Field(description="Options and notes, each a string, number or boolean.")]

BINARY_SIZE = "binary_data_size"

_LENGTH = struct.Struct("<I")  # comes before each element of BYTES


class TensorType(BaseModel):
    name: str = Field(description="An input is named as its feature; outputs are `predict` and `predict_proba`.")
    datatype: Datatype = Field(description="The type of its elements. Text is `BYTES`.")
    shape: list[int] = Field(description="Rows, then columns; -1 is any number.")


class Tensor(TensorType):
    shape: list[NonNegativeInt] = Field(min_length=1, max_length=2, description="`[rows]` or `[rows, columns]`.")
    parameters: Parameters = {}
    data: list[Any] = Field([], description="Row by row, flat or nested; null is missing. Left out if it is binary.")

    def cells(self, binary: BytesIO) -> list[Cell]:
        """Row by row. Binary tensors follow one another in `binary`, so read them in order."""
        cells = self._unpacked(binary) if BINARY_SIZE in self.parameters else self.data
        if cells and all(type(row) is list for row in cells):
            cells = list(chain.from_iterable(cells))
        if len(cells) != math.prod(self.shape):
            raise self._fault(f"has {len(cells):,} values, which do not fill its shape {self.shape}")
        return cells

    def _unpacked(self, binary: BytesIO) -> list[Cell]:
        size = self.parameters[BINARY_SIZE]
        if type(size) is not int or not 0 <= size < 2**63 or len(packed := binary.read(size)) != size:
            raise self._fault(f"has a {BINARY_SIZE} of {quote(size)}, but those bytes do not follow the JSON")
        try:
            return _unpack_texts(packed) if self.datatype == "BYTES" else _unpack_numbers(packed, self.datatype)
        except ValueError, struct.error:
            raise self._fault(f"has binary data that is not {self.datatype}, or text that is not UTF-8") from None

    def _fault(self, text: str) -> InputError:
        return InputError(f"The input {quote(self.name)} {text}.", ("inputs",))


def datatype_of(labels: Sequence[Label]) -> Datatype:
    """The one that holds them all exactly; FP64 if there are none, as for a number."""
    kinds = set(map(type, labels))
    if kinds == {bool}:
        return "BOOL"
    largest = max((abs(label) for label in labels if isinstance(label, int)), default=0)
    if kinds == {int} and largest < 2**63:
        return "INT64"
    return "FP64" if kinds <= {int, float} and largest <= 2**53 else "BYTES"


def label_array(labels: Sequence[Label]) -> NDArray[Any]:
    datatype = datatype_of(labels)
    return np.array(list(map(as_text, labels)), object) if datatype == "BYTES" else np.array(labels, _dtype(datatype))


def pack(values: NDArray[Any]) -> bytes:
    if values.dtype != object:
        return values.tobytes()
    return b"".join(_LENGTH.pack(len(text)) + text for text in map(str.encode, values.flat))


def _dtype(datatype: Datatype) -> np.dtype[Any]:
    return np.dtype(datatype.lower().replace("fp", "float"))


def _unpack_numbers(packed: bytes, datatype: Datatype) -> list[Cell]:
    return list(np.frombuffer(packed, _dtype(datatype)).tolist())


def _unpack_texts(packed: bytes) -> list[Cell]:
    texts, end = [], 0
    while end < len(packed):
        start = end + _LENGTH.size
        end = start + _LENGTH.unpack_from(packed, end)[0]
        texts.append(packed[start:end].decode())
    if end > len(packed):
        raise ValueError
    return texts
