"""A project's settings and policies, and the models that moderation uses."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from django.db import transaction
from django.db.models import QuerySet

from annotation import sql
from annotation.core.errors import UserError
from annotation.core.scheme import Scheme
from annotation.models import Project
from models_app.models import Run
from models_app.predictions import published
from moderation.models import Policy, Setup

DEFAULT_POLICIES = [
    ("hate", "Hate against a group", Policy.Kind.HATE),
    ("threat", "Threat or call to violence", Policy.Kind.THREAT),
    ("harassment", "Harassment of a person", Policy.Kind.OTHER),
    ("spam", "Spam or off topic", Policy.Kind.OTHER),
    ("no-breach", "Breaks no rule", Policy.Kind.ALLOWED),
    ("counter-speech", "Counter-speech, quotation or irony", Policy.Kind.ALLOWED),
    ("unclear", "Too unclear to act on", Policy.Kind.UNCLEAR),
]
VIOLENT = re.compile(r"(threat|violen)[a-z]*", re.IGNORECASE)


class Unavailable(UserError):
    """Nothing can be scored now."""

    code = "scorer_unavailable"


class NoModel(Unavailable):
    code = "no_model"


@dataclass(frozen=True)
class Flagger:
    run: Run
    threshold: float


def setup_of(project: Project) -> Setup:
    if setup := Setup.objects.filter(project=project).first():
        return setup
    with transaction.atomic():
        setup, created = Setup.objects.get_or_create(project=project)
        if created:
            Policy.objects.bulk_create(Policy(project=project, code=c, name=n, kind=k) for c, n, k in DEFAULT_POLICIES)
    return setup


@contextmanager
def locked(project: Project) -> Iterator[Setup]:
    """A transaction in which nobody else changes the project's cases."""
    with transaction.atomic():
        sql.lock(setup := setup_of(project))
        yield setup


def policies(project: Project) -> list[Policy]:
    setup_of(project)
    return list(project.policies.filter(retired=False).order_by("pk"))


def find_policy(project: Project, code: str, *, breach: bool) -> Policy:
    offered = {policy.code: policy for policy in policies(project) if policy.is_breach == breach}
    if code not in offered:
        raise UserError(f"“{code}” is not one of the reasons for this: {', '.join(offered)}.")
    return offered[code]


def flagger(project: Project) -> Flagger:
    # Every scoring request reads this, and a run's figures can be large.
    run = published(project).filter(active=True).defer("metrics", "report").first()
    field = project.scheme.main_field
    if not run:
        raise NoModel("The project has no active model. An admin can train one under Models.")
    if not field.is_binary:
        raise NoModel(f"Flags need a yes or no, and the scheme’s main field “{field.label}” is none. Add a rule.")
    if run.field != field.name:
        raise NoModel(f"The active model does not predict “{field.label}”. An admin can promote one that does.")
    chosen = Setup.objects.filter(project=project, threshold_run=run).values_list("threshold", flat=True).first()
    return Flagger(run, own_threshold(run) if chosen is None else chosen)


def missing_model(project: Project) -> str:
    """Why nothing can be flagged, or nothing."""
    try:
        flagger(project)
    except NoModel as error:
        return str(error)
    return ""


def own_threshold(run: Run) -> float:
    return 0.5 if run.threshold is None else run.threshold


def trained(project: Project) -> QuerySet[Run]:
    """Newest first."""
    return published(project).filter(kind=Run.Kind.MODEL).exclude(artifact="")


def threat_codes(scheme: Scheme) -> dict[str, int]:
    """The fields that are named for threats or violence, or have an option that is, with the code that means one."""
    return {
        field.name: option.code
        for field in scheme.coded_fields
        for option in field.options
        if VIOLENT.fullmatch(field.name if field.is_binary and option.code == 1 else option.label)
    }


def threat_model(project: Project) -> tuple[Run, int] | None:
    """The newest model of such a field, and its code for a threat."""
    codes = threat_codes(project.scheme)
    run = trained(project).filter(field__in=codes).defer("metrics", "report").first() if codes else None
    return (run, codes[run.field]) if run and codes[run.field] in run.classes else None


def urgent_pattern(setup: Setup) -> re.Pattern[str]:
    """Whole words and phrases; a star stands for any ending."""
    words = [word for part in re.split("[,\n]", setup.urgent_words) if (word := part.strip()).strip("*")]
    choices = "|".join(re.escape(word).replace(r"\*", r"\w*", 1).replace(r"\*", "") for word in words)
    return re.compile(rf"\b(?:{choices})\b" if words else "(?!)", re.IGNORECASE)
