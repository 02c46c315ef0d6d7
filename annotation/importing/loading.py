"""Moves a checked file into the project, a short transaction at a time."""

from array import array
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from django.db import transaction

from annotation import predictions, sql
from annotation.core.errors import UserError
from annotation.core.progress import Reporter
from annotation.importing.entries import Entry, same_text_key
from annotation.importing.erasing import erased_authors
from annotation.importing.models import Import
from annotation.importing.sightings import note_sightings
from annotation.importing.staging import Stage
from annotation.importing.storing import LabelStore, add_metadata
from annotation.posts import NewPost, add_posts, post_count, pseudonym, stored_posts
from annotation.predictions import Predicted
from annotation.queue.yielding import in_turns


class Loader:
    def __init__(self, record: Import, stage: Stage, reporter: Reporter) -> None:
        self.record, self.stage, self.reporter, self.project = record, stage, reporter, record.project
        self.labels = LabelStore(record, stage)
        self.has_texts = "text" in stage.plan.mapping.columns
        self.erased = erased_authors(self.project)
        self.counts: Counter[str] = Counter()
        # The stored post of each entry, in the file's order.
        self.post_ids = array("q")

    def _batches(self) -> Iterator[list[Entry]]:
        for entries in self.stage.batches():
            yield [entry for entry in entries if not self._is_erased(entry)] if self.erased else entries

    def _is_erased(self, entry: Entry) -> bool:
        return pseudonym(self.project, entry.post["domain"], entry.post.get("author", "")) in self.erased

    def _progress(self, step: str, start: int, end: int, rows: int) -> None:
        total = len(self.stage)
        self.reporter.progress(start + (end - start) * rows / max(total, 1), 100, f"{step}: {rows:,} of {total:,} rows")

    def check(self) -> None:
        """Refuses a file that contradicts the project, before anything is written."""
        for name, field in self.stage.runs.items():
            runs = predictions.store().published_runs(self.project)
            if any(run.name == name and (run.kind, run.field) != ("imported", field) for run in runs):
                raise UserError(f"The project has another run named “{name}”. Give the predictions a new name.")
        if self.has_texts and not post_count(self.project):
            return
        rows = 0
        for entries in self._batches():
            self.labels.compare(self._stored(entries), set())
            self._progress("Comparing with the project", 25, 35, rows := rows + len(entries))

    def _stored(self, entries: list[Entry]) -> list[tuple[int, Entry]]:
        """The entries whose posts the project has, each with its post's key."""
        posts = [NewPost(entry.post["external_id"], "", entry.post["domain"]) for entry in entries]
        stored, found = stored_posts(self.project, posts), []
        for post, entry in zip(posts, entries, strict=True):
            if match := stored.get((post.domain, post.external_id)):
                self._check_text(entry, match[1])
                found.append((match[0], entry))
            elif not self.has_texts:
                domain = f" in the domain “{post.domain}”" if post.domain else " without a domain"
                raise UserError(
                    f"{self.stage.where(entry.row, 'id')}: the project has no post “{post.external_id}”{domain}, and "
                    "no text is given. Name the text's column (--text) or the posts' domain (--domain-name)."
                )
        return found

    def _check_text(self, entry: Entry, stored: str) -> None:
        text = entry.post["text"]
        if self.has_texts and text != stored and same_text_key(text) != same_text_key(stored):
            raise UserError(
                f"{self.stage.where(entry.row, 'id')}: the project's post “{entry.post['external_id']}” has a "
                "different text. If the file is from another source, give it a domain of its own (--domain-name)."
            )

    def load(self) -> None:
        for entries in self._batches():
            for part in in_turns(entries):
                with transaction.atomic():
                    sql.lock(self.project)
                    self._load(list(part))
            self._progress("Importing", 35, 95 if self.stage.runs else 100, len(self.post_ids))
        for name, field in self.stage.runs.items():
            self.reporter.progress(95, 100, "Importing the predictions")
            predictions.store().import_run(self.project, name, field, self._predicted(name, field), self.record.origin)

    def _load(self, entries: list[Entry]) -> None:
        fresh: set[int] = set()
        if self.has_texts:
            added = add_posts(self.project, [NewPost(**entry.post) for entry in entries], origin=self.record.origin)
            # Another import may have stored one of these ids since the check.
            self._stored([entries[index] for index in added.conflicts])
            stored, fresh = list(zip(added.ids, entries, strict=True)), set(added.created)
            self.counts.update(created=len(fresh), leaks=added.leaks)
        else:
            stored = self._stored(entries)
            note_sightings(self.record.origin, [pk for pk, _ in stored])
        self.post_ids.extend(pk for pk, _ in stored)
        self.counts["described"] += add_metadata(self.record, [pair for pair in stored if pair[0] not in fresh])
        if self.stage.plan.mapping.labels:
            found = self.labels.save(stored, fresh)
            annotations = len(found.added) + len(found.revised)
            self.counts.update(annotations=annotations, gold=len(found.gold), skips=len(found.skips))

    def _predicted(self, run: str, field: str) -> Iterator[Predicted]:
        # Among probabilities, a plain 0 or 1 is one too.
        scoring = run in self.stage.scoring and self.project.scheme.field(field).is_binary
        entries = (entry for batch in self._batches() for entry in batch)
        for pk, entry in zip(self.post_ids, entries, strict=True):
            for forecast in entry.forecasts:
                if forecast.run == run:
                    self.counts["predictions"] += 1
                    row = Predicted(pk, *forecast[2:])
                    yield replace(row, score=row.label) if scoring and row.score is None else row
