import secrets
from dataclasses import fields
from typing import Any

from django import forms
from django.db.models import Exists, OuterRef
from django.forms.models import model_to_dict

from annotation.core.sampling import MAX_SEED
from annotation.display.forms import PercentField
from annotation.models import Annotation, Annotator, Batch, Project, Role
from annotation.predictions import store
from annotation.queue.filling import able_to_work
from annotation.sampling.methods import MAX_BATCH, SETTINGS, Design
from annotation.sampling.services import REGULAR, Plan

METHOD_CHOICES = [
    ("random", "At random: every post has the same chance"),
    ("thread", "By thread: the opening and closing posts of random threads (Gren)"),
    ("stratified", "Stratified: a random sample from each domain or subforum"),
    ("enriched", "Enriched: mostly posts that a model flags (Pelicon)"),
    ("chosen", "Every post that matches"),
]
PURPOSES = [
    (REGULAR, "Labelling"),
    (Annotation.Purpose.TRAINING, "Training round, with feedback"),
    (Annotation.Purpose.QUALIFICATION, "Qualification test"),
    (Annotation.Purpose.CHECK, "Hidden gold checks"),
]


def seed_field() -> forms.IntegerField:
    return forms.IntegerField(
        min_value=0,
        max_value=MAX_SEED,
        initial=lambda: secrets.randbelow(100_000),
        help_text="The same seed and posts give the same result.",
    )


def count_field(label: str, initial: int, low: int = 1) -> forms.IntegerField:
    return forms.IntegerField(label=label, initial=initial, min_value=low, max_value=MAX_BATCH)


class TeamBoxes(forms.CheckboxSelectMultiple):
    """Marks the people with the annotator's role, whom the preset ticks."""

    def create_option(self, name: str, value: Any, *args: Any, **kwargs: Any) -> dict[str, Any]:
        option = super().create_option(name, value, *args, **kwargs)
        option["attrs"]["data-annotator"] = value.instance.is_annotator
        return option


class DesignForm(forms.Form):
    # The settings of other methods are hidden, and must not stop the browser from submitting.
    use_required_attribute = False

    method = forms.ChoiceField(choices=METHOD_CHOICES, initial="random", widget=forms.RadioSelect)
    size = count_field("Number of posts", Design.size)
    threads = count_field("Number of threads", Design.threads)
    first = count_field("First posts of each", Design.first, low=0)
    last = count_field("Last posts of each", Design.last, low=0)
    strata = forms.ChoiceField(label="Strata", choices=[("domain", "Domains"), ("subforum", "Subforums")])
    allocation = forms.ChoiceField(
        label="From each", choices=[("proportional", "In proportion to its size"), ("equal", "The same number")]
    )
    scored_by = forms.TypedChoiceField(label="Scored by", coerce=int, help_text="A finished run on a yes-or-no field.")
    flag_score = forms.FloatField(
        label="Flagged from a score of", required=False, help_text="Leave it empty to take the run’s own label."
    )
    flagged_share = PercentField(label="Flagged posts in the batch (%)", initial=Design.flagged_share, low=1)
    seed = seed_field()

    def __init__(self, project: Project, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        binary = {field.name for field in project.scheme.coded_fields if field.is_binary}
        runs = [(run.id, run.name) for run in store().published_runs(project) if run.field in binary]
        self.fields["scored_by"].choices = runs or [("", "No run yet")]  # type: ignore[attr-defined]

    def settings(self) -> list[tuple[forms.BoundField, str]]:
        """Each setting, with the methods that read it."""
        methods = {field.name: [m for m, names in SETTINGS.items() if field.name in [*names, "seed"]] for field in self}
        return [(field, " ".join(methods[field.name])) for field in self if methods[field.name]]

    def clean(self) -> None:
        used = ["method", "seed", *SETTINGS.get(self.cleaned_data.get("method", ""), [])]
        for name in set(self.fields) - set(used):
            self.errors.pop(name, None)
            self.cleaned_data.pop(name, None)
        if self.cleaned_data.get("first") == self.cleaned_data.get("last") == 0:
            self.add_error("first", "Take at least one post of each thread.")

    @classmethod
    def described(cls, project: Project, batch: Batch) -> list[tuple[str, Any]]:
        """The settings that a batch was drawn with, as this form names them."""
        form, found = cls(project, initial=batch.parameters), []
        for name in SETTINGS.get(batch.method, []):
            if (value := form[name].value()) is not None:
                found.append((str(form[name].label), dict(getattr(form.fields[name], "choices", [])).get(value, value)))
        return found

    def design(self) -> Design:
        return Design(**self.cleaned_data)


class PlanForm(forms.Form):
    name = forms.CharField(max_length=200)
    purpose = forms.ChoiceField(
        label="Used for",
        choices=PURPOSES,
        help_text="All but labelling draw from posts with a gold label or an adjudication.",
    )
    priority = forms.IntegerField(initial=0, min_value=-1000, max_value=1000, help_text="Higher is served sooner.")
    overlap = forms.IntegerField(label="Judgements a post", required=False, min_value=1, max_value=50)
    overlap_share = PercentField(label="Posts that get them all (%)", required=False)
    self_share = PercentField(
        label="Judged twice by one person (%)",
        initial=0.0,
        required=False,
        help_text="Later and unannounced, to measure self-agreement. Needs a team.",
    )
    team: "forms.ModelMultipleChoiceField[Annotator]" = forms.ModelMultipleChoiceField(
        None,
        required=False,
        widget=TeamBoxes,
        help_text="Posts are dealt evenly over the team’s pairs. With nobody ticked, whoever comes first gets a post.",
    )
    paused = forms.BooleanField(label="Paused: serve none of its posts for now", required=False)

    def __init__(self, project: Project, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.project = project
        annotator = Exists(project.members.filter(user=OuterRef("user"), role=Role.ANNOTATOR))
        people = able_to_work(project).annotate(is_annotator=annotator).order_by("name")
        self.fields["team"].queryset = people  # type: ignore[attr-defined]
        self.fields["overlap"].help_text = f"Empty follows the project: {project.overlap}."
        self.fields[
            "overlap_share"
        ].help_text = f"The rest get one. Empty follows the project: {project.overlap_share:.0%}."

    @classmethod
    def of(cls, batch: Batch, data: Any) -> "PlanForm":
        form = cls(batch.project, data, initial=model_to_dict(batch))
        form.fields["purpose"].disabled = True
        return form

    def labelling_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in ("overlap", "overlap_share", "self_share")]

    def clean(self) -> None:
        data = self.cleaned_data
        if self.errors:
            return
        if data["purpose"] != REGULAR:
            data.update(overlap=None, overlap_share=None, self_share=0.0, team=[])
        data["self_share"] = data["self_share"] or 0.0
        overlap = data["overlap"] or self.project.overlap
        if data["team"] and len(data["team"]) < overlap:
            self.add_error("team", f"{overlap} judgements a post need a team of at least {overlap}.")
        elif data["self_share"] and not data["team"]:
            self.add_error("team", "Tick the people who are to judge some posts twice.")
        elif data["self_share"] and overlap < 2:
            self.add_error("overlap", "A post that one person judges twice needs at least two judgements.")

    def plan(self) -> Plan:
        values = {field.name: self.cleaned_data[field.name] for field in fields(Plan)}
        values["team"] = [person.pk for person in values["team"]]
        return Plan(**values)


class SplitForm(forms.Form):
    method = forms.ChoiceField(
        choices=[
            ("random", "At random, 64/16/20, stratified by domain and label"),
            ("time", "By time: train on the earliest posts and test on the latest"),
        ],
        initial="random",
        widget=forms.RadioSelect,
    )
    seed = seed_field()
    validation_from = forms.DateField(required=False, widget=forms.DateInput({"type": "date"}))
    test_from = forms.DateField(
        required=False, widget=forms.DateInput({"type": "date"}), help_text="Leave both empty for 64/16/20."
    )

    def clean(self) -> None:
        data = self.cleaned_data
        if data.get("method") != "time" or self.errors:
            data.update(validation_from=None, test_from=None)
        elif data["validation_from"] and not data["test_from"]:
            self.add_error("test_from", "Give the day on which the test posts start.")
        elif data["validation_from"] and data["validation_from"] >= data["test_from"]:
            self.add_error("test_from", "The test posts must start after the validation posts.")

    def settings(self) -> dict[str, Any]:
        days = {name: str(self.cleaned_data[name] or "") for name in ("validation_from", "test_from")}
        return self.cleaned_data | days
