"""What the judging pages share: the choice of posts, and reports that are kept until their data change."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

from django.urls import reverse

from annotation.access import ProjectRequest
from annotation.core.splits import SHARES, TEST
from annotation.domains import UNNAMED, domain_choices, domain_named
from annotation.stored.services import Report, obtain
from models_app.judging.evidence import ALL, Scope
from models_app.models import Run

# Predictions that a page can judge while the reader waits.
QUICK_PREDICTIONS = 7000
EVERY_DOMAIN = "*"


def chosen_scope(request: ProjectRequest, default: Scope) -> Scope:
    split, names = request.GET.get("split"), [name for name in request.GET.getlist("domain") if name]
    known = dict(domain_choices(request.project))
    domains = [domain_named(name) for name in names if name in known] if names else list(default.domains)
    return Scope(split if split in (TEST, ALL) else default.split, domains)


@dataclass(frozen=True)
class ScopeChoices:
    """For `judging/_scope.html`."""

    scope: Scope
    domains: list[tuple[str, str]]

    @property
    def domain(self) -> str:
        """Empty where the scope is the run's own mix of domains."""
        names = self.scope.domains
        return EVERY_DOMAIN if not names else names[0] or UNNAMED if len(names) == 1 else ""


def scope_choices(request: ProjectRequest, scope: Scope) -> ScopeChoices:
    return ScopeChoices(scope, domain_choices(request.project))


def run_url(name: str, run: Run, scope: Scope, **filters: Any) -> str:
    query = {"split": scope.split, "domain": [domain or UNNAMED for domain in scope.domains] or EVERY_DOMAIN, **filters}
    return f"{reverse(name, args=[run.project_id, run.pk])}?{urlencode(query, doseq=True)}"


def report_on(
    request: ProjectRequest, builder: str, runs: Sequence[Run], scope: Scope, weight: float = 1, **params: Any
) -> Report:
    """The result of a function in `builders`. `weight` is its cost beside that of judging each run once."""
    share = SHARES[TEST] if scope.split == TEST else 1
    most_labels = int(QUICK_PREDICTIONS / (share * weight * max(1, len(runs))))
    return obtain(
        request,
        f"models_app.judging.builders.{builder}",
        {"run_ids": [run.pk for run in runs], "split": scope.split, "domains": list(scope.domains), **params},
        small=not request.project.labels.all()[most_labels:].exists(),
        stamp=[(run.published, run.predictions_changed) for run in runs],
    )
