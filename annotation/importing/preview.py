"""A look at an upload's first rows, with a suggested mapping. It is kept on the `Import`, so pages read no file."""

from itertools import islice
from typing import Any

from django.contrib.auth.models import User

from annotation.core.errors import UserError
from annotation.core.progress import Reporter
from annotation.importing.limits import MB
from annotation.importing.mapping import Mapping
from annotation.importing.models import Import
from annotation.importing.plan import complete
from annotation.importing.reading import open_table
from annotation.importing.services import local_copy
from annotation.importing.suggest import suggest
from annotation.jobs.services import start_job
from annotation.posts import storable

SAMPLE_ROWS = 1000
SHOWN_ROWS = 5
SHOWN_CHARACTERS = 200
MAX_DISTINCT = 40
# A packed file of more than this can take seconds to open.
INLINE_BYTES = MB // 2
STREAMED_SUFFIXES = (".csv", ".tsv", ".txt", ".json", ".jsonl", ".ndjson")


def request_preview(record: Import, user: User, *, encoding: str = "", sheet: str = "") -> None:
    record.mapping = Mapping(encoding=encoding, sheet=sheet).model_dump()
    record.preview, record.job, record.unknown = None, None, {}
    record.save(update_fields=["mapping", "preview", "job", "unknown"])
    if record.size <= INLINE_BYTES or record.file_name.lower().endswith(STREAMED_SUFFIXES):
        _make_preview(record)
    else:
        handler, params = f"{__name__}.preview_job", {"import_id": record.pk}
        record.job = start_job(record.project, handler, params, title=f"Read {record}", user=user)
        record.save(update_fields=["job"])


def preview_job(reporter: Reporter, *, import_id: int) -> dict[str, Any]:
    reporter.progress(0, 0, "Reading the first rows")
    record = Import.objects.exclude(upload="").filter(pk=import_id).first()
    if not record:
        raise UserError("The file has been imported or discarded since.")
    _make_preview(record)
    return {"url": record.get_absolute_url(), "link": "Map the columns"}


def _make_preview(record: Import) -> None:
    mapping, scheme = Mapping.model_validate(record.mapping), record.project.scheme
    try:
        with local_copy(record) as path, open_table(path, record.file_name, mapping.read_options(SAMPLE_ROWS)) as table:
            rows = list(islice(table.rows, SAMPLE_ROWS))
            table.rows = iter(rows)
            mapping = complete(mapping, table, scheme)
    except UserError as error:
        record.preview = {"error": storable(str(error))}
    else:
        cut = [[storable(cell[:SHOWN_CHARACTERS]) for cell in cells] for _, cells in rows]
        sample = {name: [cells[place] for cells in cut] for place, name in enumerate(table.columns)}
        mapping.sheet = table.sheet
        record.mapping = suggest(mapping, scheme, sample).model_dump()
        record.preview = {
            "format": table.format,
            "sheets": table.sheets,
            "columns": table.columns,
            "rows": cut[:SHOWN_ROWS],
            "distinct": [list(islice(dict.fromkeys(filter(str.strip, c)), MAX_DISTINCT)) for c in sample.values()],
            "count": len(rows) if len(rows) < SAMPLE_ROWS else None,
        }
    record.save(update_fields=["mapping", "preview"])
