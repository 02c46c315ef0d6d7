"""Annotators' names in files: pseudonyms on the way out, and who is meant on the way in."""

import hmac
import re

from annotation.core.errors import UserError
from annotation.models import Project

PSEUDONYM = re.compile(r"rater-[0-9a-f]{10}")
MAX_RATERS = 20_000


def rater_pseudonym(project: Project, name: str) -> str:
    """The same in every export of a project, and no clue to the name without its database."""
    if PSEUDONYM.fullmatch(name):
        return name
    return "rater-" + hmac.digest(project.pseudonym_key.encode(), f"rater\0{name}".encode(), "sha256").hex()[:10]


class Raters:
    """A file's rater is never taken for a member of the same name, except in the project's own exports."""

    def __init__(self, project: Project, own_export: bool) -> None:
        self.project = project
        self.ids: dict[str, int] = {}
        self.members: set[str] = set()
        for pk, name, user_id in project.annotators.values_list("pk", "name", "user_id"):
            self.ids[name] = self.ids[rater_pseudonym(project, name)] = pk
            if user_id and not own_export:
                self.members.add(name)

    def _stored_name(self, name: str) -> str:
        return f"{name} (imported)" if name in self.members else name

    def find(self, name: str) -> int | None:
        return self.ids.get(self._stored_name(name))

    def get(self, name: str) -> int:
        name = self._stored_name(name)
        if name not in self.ids:
            if len(self.ids) > 2 * MAX_RATERS:
                raise UserError(f"The project would have over {MAX_RATERS:,} annotators. Is that the right column?")
            self.ids[name] = self.project.annotators.get_or_create(name=name)[0].pk
        return self.ids[name]
