"""The columns of our own exports: what the exporter writes, and how the importer knows such a file again."""

from collections.abc import Collection

POST_COLUMNS: dict[str, type] = {
    "id": str,
    "text": str,
    "domain": str,
    "subforum": str,
    "thread": str,
    "position": int,
    "time": str,
    "author": str,
    "url": str,
    "quote": str,
    "split": str,
}
META_PREFIX = "meta."
ANNOTATION_COLUMNS: dict[str, type] = {
    "annotator": str,
    "round": int,
    "not_applicable": bool,
    "blind": bool,
    "blind_answers": str,
    "seconds": float,
    "annotated": str,
}
PREDICTION_COLUMNS: dict[str, type] = {
    "run": str,
    "field": str,
    "label": int,
    "score": float,
    "probabilities": str,
    "outcome": str,
}
# The labels' own columns. Each field also has a count of votes and a share for each option.
LABEL_COLUMNS: dict[str, type] = {"tied": str}
OWN_COLUMNS = {"annotations": ANNOTATION_COLUMNS, "labels": LABEL_COLUMNS, "predictions": PREDICTION_COLUMNS}


def field_column(field: str) -> str:
    """A scheme is free to have a field called `position` or `time`. No field's name has two underscores in a row."""
    return f"field__{field}" if field in POST_COLUMNS | ANNOTATION_COLUMNS | LABEL_COLUMNS else field


def vote_column(field: str, what: str) -> str:
    return f"{field}__{what}"


def export_kind(columns: Collection[str]) -> str:
    """Which of our exports has these columns; empty for anybody else's file."""
    if not POST_COLUMNS.keys() <= set(columns):
        return ""
    return next((kind for kind, names in OWN_COLUMNS.items() if names.keys() <= set(columns)), "posts")
