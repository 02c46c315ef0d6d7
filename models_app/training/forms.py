"""The training form. Its fields follow from what the chosen recipe says of itself."""

from typing import Any

from django import forms

from annotation.core.sampling import MAX_SEED
from annotation.core.scheme import Field
from annotation.display.forms import field_choices
from annotation.domains import domain_choices, domain_named, domains
from annotation.models import Project
from models_app.ml.options import Option, Recipe
from models_app.predictions import active_run
from models_app.training.plan import MAX_FOLDS, Plan, offers_out_of_fold, possible_bases
from models_app.training.sources import SOURCES

OPTION = "option_"
MOST_BOXES = 12


def several_domains(choices: list[tuple[str, str]], **kwargs: Any) -> forms.MultipleChoiceField:
    widget = forms.CheckboxSelectMultiple() if len(choices) <= MOST_BOXES else forms.SelectMultiple({"size": 8})
    return forms.MultipleChoiceField(choices=choices, widget=widget, **kwargs)


def fields_for(project: Project, recipe: Recipe) -> list[Field]:
    return [field for field in project.scheme.predictable_fields if field.when or "gate" not in recipe.needs]


def obstacle(project: Project, recipe: Recipe) -> str | None:
    """Why no way of filling in the form could work in this project."""
    if not project.scheme.predictable_fields:
        return "A model predicts a single-choice field, and the scheme has none."
    if not fields_for(project, recipe):
        return "This recipe needs a single-choice field that is asked only on a condition, such as a target."
    if "target_domain" in recipe.needs and len(domains(project)) < 2:
        return "This recipe moves from one domain to another. Import or crawl posts from a second forum first."
    return None


def field_choice(fields: list[Field], **kwargs: Any) -> forms.ChoiceField:
    return forms.ChoiceField(label="Field", choices=field_choices(fields), **kwargs)


def option_field(option: Option, value: Any) -> forms.Field:
    """The recipe checks the value itself, so that a form and the command line accept the same."""
    common = {"label": option.title, "help_text": option.help, "initial": value, "required": option.required}
    if isinstance(option.default, bool):
        return forms.BooleanField(**common)
    if option.choices:
        return forms.ChoiceField(choices=[(choice, choice) for choice in option.choices], **common)
    return forms.CharField(widget=forms.Textarea({"rows": 8}) if option.multiline else None, **common)


class TrainForm(forms.Form):
    def __init__(self, project: Project, recipe: Recipe, preset: str, data: Any = None) -> None:
        super().__init__(data, label_suffix="")
        self.recipe, self.preset = recipe, preset
        self.fields["field"] = field_choice(fields_for(project, recipe))
        self.fields["name"] = forms.CharField(max_length=200, required=False, help_text="Empty: the recipe's name.")
        self.add_domains(project)
        self.add_origins(project)
        values = next((each.options for each in recipe.presets if each.name == preset), {})
        for option in recipe.options:
            self.fields[OPTION + option.name] = option_field(option, values.get(option.name, option.default))
        self.fields["seed"] = forms.IntegerField(initial=0, min_value=0, max_value=MAX_SEED, required=False)
        if recipe.classifies:
            self.add_outcomes(project)

    def add_domains(self, project: Project) -> None:
        choices, moves = domain_choices(project), "target_domain" in self.recipe.needs
        if len(choices) < 2:
            return
        hint = "None chosen: every other domain." if moves else "None chosen: every domain."
        self.fields["domains"] = several_domains(choices, label="Learn from", required=False, help_text=hint)
        if self.recipe.classifies:
            self.fields["test_domain"] = forms.ChoiceField(
                label="New domain" if moves else "Judge on",
                choices=[("", "Choose one" if moves else "The domains that it learns from"), *choices],
                required=moves,
            )

    def add_origins(self, project: Project) -> None:
        taught = "teacher" in self.recipe.needs
        bases = [(name, name) for name in possible_bases(project, self.recipe).values_list("name", flat=True)]
        if bases or taught:
            self.fields["base"] = forms.ChoiceField(
                label="Teacher" if taught else "Build on",
                choices=bases if taught else [("", "The model in the settings"), *bases],
                required=taught,
                help_text="" if bases else "Train another model first.",
            )
        if SOURCES and self.recipe.uses_labels:
            self.fields["sources"] = forms.MultipleChoiceField(
                label="Also learn from",
                choices=[(source.name, source.title) for source in SOURCES.values()],
                required=False,
                widget=forms.CheckboxSelectMultiple,
                help_text="Only for training posts that annotators have not labelled.",
            )

    def add_outcomes(self, project: Project) -> None:
        self.fields["folds"] = forms.IntegerField(
            min_value=2,
            max_value=MAX_FOLDS,
            required=False,
            label="Cross-validation folds",
            help_text="Empty: judge on the test split. With folds, every labelled post is judged and no model is kept.",
        )
        self.fields["score_pool"] = forms.BooleanField(
            initial=True, required=False, label="Score every post, so that the queue can be re-ordered"
        )
        if offers_out_of_fold(Plan(recipe=self.recipe.name)):
            self.fields["out_of_fold"] = forms.BooleanField(
                required=False, label="Predict the training posts out of fold, to look for label errors"
            )
        self.fields["promote"] = forms.BooleanField(
            initial=active_run(project) is None, required=False, label="Make it the active model"
        )

    def section(self, *names: str) -> list[forms.BoundField]:
        return [self[name] for name in names if name in self.fields]

    @property
    def basics(self) -> list[forms.BoundField]:
        return self.section("field", "name", "domains", "test_domain", "base", "sources")

    @property
    def main_settings(self) -> list[forms.BoundField]:
        """Those that people must fill in or often change."""
        return self.section(*(OPTION + o.name for o in self.recipe.options if o.required or o.name == "model"))

    @property
    def more_settings(self) -> list[forms.BoundField]:
        names = [OPTION + option.name for option in self.recipe.options]
        return [field for field in self.section(*names, "seed", "folds") if field not in self.main_settings]

    @property
    def outcomes(self) -> list[forms.BoundField]:
        return self.section("score_pool", "out_of_fold", "promote")

    def plan(self) -> Plan:
        given = self.cleaned_data
        return Plan(
            recipe=self.recipe.name,
            preset=self.preset,
            options={
                o.name: given[OPTION + o.name]
                for o in self.recipe.options
                if OPTION + o.name in self.data or isinstance(o.default, bool)
            },
            field=given["field"],
            domains=[domain_named(choice) for choice in given.get("domains", [])],
            test_domain=domain_named(given["test_domain"]) if given.get("test_domain") else None,
            folds=given.get("folds"),
            seed=given["seed"] or 0,
            base=given.get("base", ""),
            sources=given.get("sources", []),
            score_pool=given.get("score_pool", False),
            out_of_fold=given.get("out_of_fold", False),
            promote=given.get("promote", False) and not given.get("folds"),
        )
