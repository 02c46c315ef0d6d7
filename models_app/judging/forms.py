from typing import Any

from django import forms
from django.contrib.auth.models import User
from django.db.models import Max

from annotation.core.splits import TEST
from annotation.domains import domain_choices, domain_named
from annotation.models import Project
from models_app.judging import studies
from models_app.judging.models import Study
from models_app.llm import endpoints
from models_app.ml.registry import DEFAULT_RECIPE, RECIPES, get_recipe
from models_app.models import Run
from models_app.predictions import published
from models_app.training.forms import field_choice, several_domains
from models_app.training.plan import Plan

NOT_IN_A_MATRIX = {"target_domain", "teacher", "gate"}
SCALED = ("model", "adapt_posts", "machine_posts", "epochs", "max_length")


class MatrixForm(forms.Form):
    def __init__(self, project: Project, data: Any = None) -> None:
        super().__init__(data, label_suffix="")
        self.project, choices = project, domain_choices(project)
        recipes = [each for each in RECIPES.values() if each.uses_labels and not each.needs & NOT_IN_A_MATRIX]
        self.fields["field"] = field_choice(project.scheme.predictable_fields)
        self.fields["recipe"] = forms.ChoiceField(choices=[(r.name, r.title) for r in recipes], initial=DEFAULT_RECIPE)
        self.fields["model"] = forms.CharField(
            required=False, help_text="Empty: the recipe's own encoder, if it has one."
        )
        self.fields["domains"] = several_domains(choices, initial=[name for name, _ in choices[: studies.MAX_DOMAINS]])

    def start(self, user: User) -> Study:
        given = self.cleaned_data
        plan = Plan(
            recipe=given["recipe"],
            field=given["field"],
            options={"model": given["model"]} if given["model"] else {},
            domains=[domain_named(choice) for choice in given["domains"]],
        )
        return studies.start_matrix(self.project, plan, user)


class GrenForm(forms.Form):
    def __init__(self, project: Project, data: Any = None) -> None:
        super().__init__(data, label_suffix="")
        self.project, choices = project, domain_choices(project)
        self.fields["field"] = field_choice(
            [field for field in project.scheme.predictable_fields if len(field.codes) == 2]
        )
        self.fields["first"] = forms.ChoiceField(
            label="First domain", choices=choices, help_text="Its labels are learnt from."
        )
        self.fields["new"] = forms.ChoiceField(
            label="New domain", choices=choices, initial=choices and choices[-1][0], help_text="Its labels only judge."
        )
        self.fields["llm"] = forms.ModelChoiceField(
            published(project).exclude(kind=Run.Kind.MODEL),
            label="LLM run",
            required=False,
            empty_label="None",
            help_text="Tables 6 and 7 need an LLM's labels for the new domain's test posts.",
        )
        if where := endpoints.host(project):
            most = project.tallies.filter(split=TEST).aggregate(posts=Max("posts"))["posts"] or 0
            self.fields["llm_model"] = forms.CharField(
                label="Or an LLM to ask",
                required=False,
                help_text=f"A model's name. The new domain's labelled test posts, {most:,} at most, go to {where}.",
            )
        self.fields["preset"] = forms.ChoiceField(
            label="Scale",
            choices=[("", "Scaled down for a processor"), ("gren", "The paper's settings (needs a GPU)")],
            required=False,
        )
        for option in get_recipe("gren_transfer_automatic").options:
            if option.name in SCALED:
                hint = {"placeholder": option.default if option.name == "model" else "As the scale has it"}
                self.fields[option.name] = forms.CharField(
                    label=option.title, required=False, widget=forms.TextInput(hint)
                )

    def start(self, user: User) -> Study:
        given = self.cleaned_data
        return studies.start_gren(
            self.project,
            field=given["field"],
            first=domain_named(given["first"]),
            new=domain_named(given["new"]),
            options={name: given[name] for name in SCALED if given[name]},
            preset=given["preset"],
            llm=given["llm"] or given.get("llm_model"),
            user=user,
        )
