"""Files that a page writes while the browser waits."""

import codecs
from tempfile import TemporaryFile
from typing import IO

from django.http import FileResponse

from annotation.exporting.writers import FORMATS, Batches, Columns


def begin_download(file: IO[bytes], format: str) -> None:
    """A download is opened in Excel, which reads UTF-8 only after a byte-order mark."""
    if format == "csv":
        file.write(codecs.BOM_UTF8)


def rows_response(stem: str, format: str, columns: Columns, batches: Batches) -> FileResponse:
    file = TemporaryFile()  # noqa: SIM115 - the response closes it
    begin_download(file, format)
    FORMATS[format].write(file, columns, batches)
    file.seek(0)
    return FileResponse(file, as_attachment=True, filename=f"{stem}.{format}")
