"""What a user may say about how a table is written, and what was found where they said nothing."""

import re
from typing import Any, Literal

from pydantic import Field, field_validator

from core.data.schema import DateOrder, DecimalMark, Frozen

FileFormat = Literal["csv", "xlsx", "xls", "ods", "parquet", "arrow", "json", "jsonl", "arff"]

_SYNONYMS = {
    "format": {"tsv": "csv", "txt": "csv", "excel": "xlsx", "feather": "arrow", "ndjson": "jsonl"},
    "separator": {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "space": " ", "pipe": "|"},
    "decimal": {"point": ".", "dot": ".", "comma": ","},
    "date_order": {"day_first": "dmy", "month_first": "mdy", "year_first": "ymd"},
}


class ReadOptions(Frozen):
    """How a table is written. Whatever is left out is detected."""

    format: FileFormat | None = Field(None, description="The kind of file.")
    encoding: str | None = Field(None, description="The encoding of a text file, such as `utf-8` or `shift_jis`.")
    separator: str | None = Field(None, description="The character between cells, or `tab`, `semicolon` or `space`.")
    decimal: DecimalMark | None = Field(None, description="The decimal mark. The other of the two groups thousands.")
    header_row: int | None = Field(
        None, ge=0, le=1000, description="The row that names the columns, counting from 1; 0 if there is none."
    )
    sheet: int | str | None = Field(None, description="A workbook's sheet: its name, or its place counting from 1.")
    date_order: DateOrder | None = Field(None, description="The order of day, month and year in `01/02/24`.")
    missing: list[str] = Field([], description="More cells that mean a missing value, in any column.")
    case_sensitive: bool = Field(False, description="Keep apart categories that differ only in letter case.")

    @field_validator(*_SYNONYMS, mode="before")
    @classmethod
    def _accept_synonyms(cls, given: Any, field: Any) -> Any:
        if not isinstance(given, str) or len(given) < 2:
            return given
        word = re.sub(r"[ -]", "_", given.lower())
        return _SYNONYMS[field.field_name].get(word, word)

    @field_validator("missing", mode="before")
    @classmethod
    def _accept_numbers_and_one_marker(cls, given: Any) -> Any:
        markers = given if isinstance(given, list | tuple) else [] if given is None else [given]
        return [str(marker) if isinstance(marker, int | float) else marker for marker in markers]

    @field_validator("separator")
    @classmethod
    def _check_separator(cls, given: str | None) -> str | None:
        if given is not None and (len(given) != 1 or not given.isascii() or given in '"\r\n\0'):
            raise ValueError("The separator must be one ASCII character, other than a quote or a line end.")
        return given

    @field_validator("encoding")
    @classmethod
    def _check_encoding(cls, given: str | None) -> str | None:
        try:
            "a".encode("utf-8" if given is None else given)
        except LookupError, ValueError:
            raise ValueError(f"{given!r} is not a text encoding. Try utf-8, gb18030 or cp1252.") from None
        return given
