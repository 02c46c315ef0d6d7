"""How much one import takes. docs/importing.md states the same figures."""

from annotation.core.errors import UserError

MB = 1024 * 1024
FILE_BYTES = 4096 * MB
UNPACKED_BYTES = 8192 * MB
WORKBOOK_BYTES = 1024 * MB  # unpacked; a sheet is the one format that is read into memory whole
LINE_CHARACTERS = 16 * MB
POST_CHARACTERS = 100_000
NAME_CHARACTERS = 200  # ids, threads, domains, annotators
COLUMNS = 2000


def check_size(size: int, limit: int, what: str) -> None:
    if size > limit:
        raise UserError(f"{what} is over the limit of {limit // MB:,} MB. Split it and import each part.")
