"""What a training is asked to do. It is checked before any job starts, and stored as the run's config."""

from dataclasses import asdict, dataclass, replace
from dataclasses import field as default
from typing import Any

from django.db.models import QuerySet

from annotation.core.errors import UserError
from annotation.core.sampling import MAX_SEED
from annotation.domains import check_domain, domains
from annotation.models import Project
from models_app.ml.options import Recipe
from models_app.ml.registry import DEFAULT_RECIPE, RECIPES, get_recipe
from models_app.models import Run
from models_app.training.sources import SOURCES

MAX_FOLDS = 50


@dataclass(frozen=True, kw_only=True)
class Plan:
    recipe: str = DEFAULT_RECIPE
    preset: str = ""
    options: dict[str, Any] = default(default_factory=dict)
    # Empty: the scheme's main field.
    field: str = ""
    # The domains whose labels it learns from. Empty: all.
    domains: list[str] = default(default_factory=list)
    # None: judged on the domains that it learns from.
    test_domain: str | None = None
    folds: int | None = None
    seed: int = 0
    # The name of the run that it builds on or learns from.
    base: str = ""
    sources: list[str] = default(default_factory=list)
    # False: only the labelled posts that it can be judged on are scored.
    score_pool: bool = True
    out_of_fold: bool = False
    # None: only if the project has no active model yet.
    promote: bool | None = None

    @classmethod
    def of(cls, run: Run) -> "Plan":
        return cls(**run.config)

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @property
    def method(self) -> Recipe:
        return get_recipe(self.recipe)

    @property
    def gated(self) -> bool:
        return "gate" in self.method.needs

    @property
    def test_domains(self) -> list[str]:
        """Empty: all."""
        return self.domains if self.test_domain is None else [self.test_domain]

    @property
    def crosses_domains(self) -> bool:
        """No label of the test domain is learnt from."""
        return self.test_domain is not None and bool(self.domains) and self.test_domain not in self.domains


def complete(project: Project, plan: Plan) -> Plan:
    """The plan with its defaults filled in. Raises UserError if it cannot be carried out."""
    recipe, known = plan.method, domains(project)
    plan = replace(
        plan,
        options=recipe.resolve(plan.options, plan.preset or None),
        field=plan.field or project.scheme.main_field.name,
        score_pool=plan.score_pool and plan.folds is None and recipe.classifies,
    )
    for domain in [*plan.domains, *plan.test_domains]:
        check_domain(project, domain)
    if "target_domain" in recipe.needs:
        plan = replace(plan, domains=plan.domains or [domain for domain in known if domain != plan.test_domain])
        if not plan.crosses_domains:
            raise UserError(f"{recipe.title} moves to a new domain: name a test domain that it does not train on.")
    if unknown := sorted(set(plan.sources) - set(SOURCES)):
        raise UserError(f"There is no label source “{unknown[0]}”. The sources: {', '.join(SOURCES) or 'none'}.")
    if not 0 <= plan.seed <= MAX_SEED:
        raise UserError(f"The seed must be 0 to {MAX_SEED}.")
    check_field(project, plan)
    check_mode(plan)
    check_base(project, plan)
    return plan


def check_field(project: Project, plan: Plan) -> None:
    field, recipe = project.scheme.field(plan.field), plan.method
    if plan.gated and not field.when:
        raise UserError(
            f"{recipe.title} needs a field that is asked only on a condition, such as the target of a hateful post. "
            f"“{field.label}” is always asked."
        )


def check_mode(plan: Plan) -> None:
    recipe = plan.method
    if plan.folds is not None and not 2 <= plan.folds <= MAX_FOLDS:
        raise UserError(f"Cross-validation takes 2 to {MAX_FOLDS} folds.")
    if not recipe.classifies and (plan.folds or plan.promote):
        raise UserError(f"{recipe.title} makes a base model, which predicts nothing: it cannot be judged or promoted.")
    if plan.promote and plan.folds:
        raise UserError("Cross-validation keeps no model, so there is none to promote.")
    if plan.out_of_fold and not plan.folds and not offers_out_of_fold(plan):
        raise UserError(f"{recipe.title} offers no out-of-fold predictions. Cross-validate it instead.")


def offers_out_of_fold(plan: Plan) -> bool:
    return plan.method.cheap and plan.method.uses_labels and not plan.folds and not plan.base


def check_base(project: Project, plan: Plan) -> None:
    recipe = plan.method
    if not plan.base:
        if "teacher" in recipe.needs:
            raise UserError(f"{recipe.title} needs a trained run to learn from. Name it as the base.")
        return
    choices = possible_bases(project, recipe)
    base = choices.filter(name=plan.base).first()
    if base is None:
        names = ", ".join(choices.values_list("name", flat=True)) or "none"
        raise UserError(f"{recipe.title} cannot build on “{plan.base}”. The runs that it can build on: {names}.")
    alike = (base.field, base.classes) == (plan.field, sorted(project.scheme.field(plan.field).codes))
    if "teacher" in recipe.needs and (not alike or Plan.of(base).gated):
        raise UserError(f"“{base.name}” does not predict just the options of “{plan.field}”, so it cannot teach it.")
    if plan.folds and base.seen_labels.exists():
        raise UserError(f"“{base.name}” has seen labels that the folds would test on. Train without folds.")


def possible_bases(project: Project, recipe: Recipe) -> QuerySet[Run]:
    kept = project.runs.filter(training__finished__isnull=False).exclude(artifact="").order_by("-pk")
    if "teacher" in recipe.needs:
        return kept.filter(published__isnull=False)
    if not recipe.accepts_base:
        return kept.none()
    return kept.filter(recipe__in=[name for name, other in RECIPES.items() if other.provides_base])


def plan_of(run: Run) -> Plan | None:
    return Plan.of(run) if run.kind == Run.Kind.MODEL else None


def is_cross_validated(run: Run) -> bool:
    return run.kind == Run.Kind.MODEL and bool(run.config.get("folds"))
