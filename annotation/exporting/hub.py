"""A folder that Hugging Face `datasets` loads: the labelled posts by split, and a data card."""

from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import yaml
from django.db.models import Count, QuerySet
from django.template.loader import render_to_string
from django.utils import timezone

from annotation.agreement.services import project_agreement
from annotation.core.errors import UserError
from annotation.core.progress import Reporter
from annotation.core.rules import Clause
from annotation.core.scheme import Scheme
from annotation.core.splits import TEST, TRAIN, VALIDATION
from annotation.core.wording import as_markdown
from annotation.exporting.sheets import LabelSheet
from annotation.exporting.writers import Batch, write_parquet
from annotation.importing import layout
from annotation.labels import votes
from annotation.models import Annotation, Draw, Post, Project
from annotation.posts import trainable

# A data set is made to be shared, and each of these can lead back to a post's author.
WITHHELD = ("author", "url", "time", "position", "subforum")


def shared_posts(project: Project, posts: QuerySet[Post]) -> dict[str, QuerySet[Post]]:
    labelled = posts.filter(label__isnull=False)
    return {
        TRAIN: labelled & trainable(project),
        VALIDATION: labelled.filter(split=VALIDATION),
        TEST: labelled.filter(split=TEST),
    }


def write_folder(project: Project, posts: QuerySet[Post], selection: str, folder: Path, reporter: Reporter) -> int:
    """Returns the number of rows. `selection` is the filter in words."""
    sheets = {split: LabelSheet(project, chosen) for split, chosen in shared_posts(project, posts).items()}
    sheets = {split: sheet for split, sheet in sheets.items() if sheet.post_ids}
    if not sheets:
        raise UserError("None of these posts has a label yet, so there is no data set to share.")
    (folder / "data").mkdir(parents=True, exist_ok=True)
    tally: Counter[tuple[str, Any]] = Counter()
    for split, sheet in sheets.items():
        _write_split(sheet, folder / "data" / f"{split}.parquet", tally, reporter)
    reporter.progress(0, 0, "Measuring agreement for the data card")
    sizes = {split: len(sheet.post_ids) for split, sheet in sheets.items()}
    (folder / "README.md").write_text(data_card(project, posts, selection, sizes, tally), encoding="utf-8")
    return sum(sizes.values())


def _write_split(sheet: LabelSheet, path: Path, tally: Counter[Any], reporter: Reporter) -> None:
    sheet.meta_names = []
    columns, main = sheet.columns(), sheet.scheme.main_field.name
    kept = {name: kind for name, kind in columns.items() if name not in WITHHELD}
    tallied = {"label": layout.field_column(main), "source": layout.vote_column(main, "source"), "domain": "domain"}

    def batches() -> Iterator[Batch]:
        for batch in sheet.batches(reporter):
            cells = dict(zip(columns, batch, strict=True))
            for what, column in tallied.items():
                tally.update((what, cell) for cell in cells[column])
            yield [cells[name] for name in kept]

    with path.open("wb") as file:
        write_parquet(file, kept, batches())


def _clause(scheme: Scheme, clause: Clause) -> str:
    parts = [
        f"`{name}` is {' or '.join(f'{code} ({as_markdown(scheme.field(name).name_of(code))})' for code in codes)}"
        for name, codes in clause.when.items()
    ]
    return " and ".join(parts)


def _sampling(project: Project, posts: QuerySet[Post]) -> list[dict[str, Any]]:
    draws = Draw.objects.filter(batch__purpose=Annotation.Purpose.REGULAR, post__in=posts, post__label__isnull=False)
    counts = dict(draws.values_list("batch").annotate(Count("pk")))
    return [
        {
            "name": as_markdown(batch.name),
            "method": as_markdown(batch.method),
            "seed": batch.seed,
            "posts": counts[batch.pk],
        }
        for batch in project.batches.order_by("pk")
        if batch.pk in counts
    ]


def data_card(
    project: Project, posts: QuerySet[Post], selection: str, sizes: dict[str, int], tally: Counter[Any]
) -> str:
    scheme, main = project.scheme, project.scheme.main_field
    files = [{"split": split, "path": f"data/{split}.parquet"} for split in sizes]
    header = {
        "pretty_name": project.name,
        "task_categories": ["text-classification"],
        "tags": ["hate-speech", "not-for-all-audiences"],
        "configs": [{"config_name": "default", "data_files": files}],
    }

    def counted(what: str, name: Callable[[Any], str]) -> list[tuple[str, int]]:
        return [(as_markdown(name(value)), count) for (kind, value), count in tally.most_common() if kind == what]

    context = {
        "header": yaml.safe_dump(header, sort_keys=False, allow_unicode=True).strip(),
        "name": as_markdown(project.name),
        "today": timezone.now().date().isoformat(),
        "selection": as_markdown(selection),
        "sizes": sizes,
        "total": sum(sizes.values()),
        "main": main.name,
        "domains": counted("domain", lambda domain: domain or "unnamed"),
        "classes": counted("label", lambda code: "no label" if code is None else f"{code} {main.name_of(code)}"),
        "sources": counted("source", lambda source: source or "no label"),
        "scheme": as_markdown(scheme.title),
        "version": project.scheme_version and project.scheme_version.number,
        "guidance": as_markdown(scheme.guidance),
        "fields": [
            {
                "column": layout.field_column(field.name),
                "label": as_markdown(field.label),
                "type": "derived" if scheme.is_derived(field.name) else field.type,
                "codes": ", ".join(f"{code} {as_markdown(field.name_of(code))}" for code in field.codes),
            }
            for field in scheme.coded_fields
        ],
        "rules": [
            (rule.name, *([_clause(scheme, clause) for clause in clauses] for clauses in (rule.any, rule.unless)))
            for rule in scheme.rules
        ],
        "batches": _sampling(project, posts),
        "undrawn": posts.filter(label__isnull=False, draws=None).count(),
        "annotators": votes(project).values("annotator").distinct().count(),
        "agreement": project_agreement(project),
    }
    return render_to_string("exporting/data_card.md", context)
