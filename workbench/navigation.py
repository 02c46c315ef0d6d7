"""The project menu: each feature's MENU, cut down to the pages that the visitor's role may open."""

from dataclasses import dataclass
from functools import cache
from itertools import groupby
from typing import Any

from django.http import HttpRequest
from django.urls import resolve, reverse

from annotation.access import MENU_GROUPS, MenuItem
from workbench.features import feature_modules


@dataclass(frozen=True)
class Entry:
    item: MenuItem
    # After the project's own prefix.
    path: str
    roles: frozenset[str]
    feature: str


@cache
def entries() -> list[Entry]:
    found = []
    for feature in feature_modules("urls"):
        for item in getattr(feature, "MENU", []):
            url = reverse(item.url_name, args=[0])
            roles = resolve(url).func.allowed_roles  # type: ignore[attr-defined]
            found.append(Entry(item, url.removeprefix("/p/0/"), roles, str(feature.__package__)))
    return sorted(found, key=lambda entry: (MENU_GROUPS.index(entry.item.group), entry.item.order))


def menu(request: HttpRequest) -> dict[str, Any]:
    project, role = getattr(request, "project", None), getattr(request, "role", None)
    if not project:
        return {}
    prefix = f"/p/{project.pk}/"
    here = request.path.removeprefix(prefix)
    allowed = [entry for entry in entries() if role in entry.roles]
    above = [entry for entry in allowed if here.startswith(entry.path) and (entry.path or not here)]
    same_feature = [entry for entry in allowed if request.resolver_match.func.__module__.startswith(entry.feature)]  # type: ignore[union-attr]
    current = max(above, key=lambda entry: len(entry.path), default=next(iter(same_feature), None))
    groups = [
        (group, [{"label": e.item.label, "url": prefix + e.path, "current": e is current} for e in members])
        for group, members in groupby(allowed, lambda entry: entry.item.group)
    ]
    return {"project": project, "role": role, "menu": groups}
