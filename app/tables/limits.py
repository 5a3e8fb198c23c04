"""How large a table may be."""

from dataclasses import dataclass

from core.errors import InputError


class TooLargeError(InputError):
    """A file that holds more bytes than the service accepts."""


@dataclass(frozen=True)
class TableLimits:
    max_bytes: int = 2 << 30  # after decompression
    max_json_bytes: int = 256 << 20  # for any format that is parsed whole into Python values
    max_columns: int = 20_000

    def check_bytes(self, size: int, *, parsed_whole: bool = False) -> None:
        is_json_limit = parsed_whole and self.max_json_bytes < self.max_bytes
        limit = self.max_json_bytes if is_json_limit else self.max_bytes
        if size > limit:
            fix = "Send it as CSV or Parquet" if is_json_limit else "Send fewer rows"
            setting = "TREESERVE_MAX_JSON_BYTES" if is_json_limit else "TREESERVE_MAX_UPLOAD_BYTES"
            message = f"Decompressed, the table is larger than the limit of {limit:,} bytes. {fix}, or raise {setting}."
            raise TooLargeError(message, ("data",))

    def check_columns(self, count: int) -> None:
        if count > self.max_columns:
            raise InputError(
                f"The table has {count:,} columns or more, and the limit is {self.max_columns:,}. Remove some, or "
                "raise TREESERVE_MAX_COLUMNS. If curl sent the file, use --data-binary: -d strips line ends.",
                ("data",),
            )
