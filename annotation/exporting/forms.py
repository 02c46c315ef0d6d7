from django import forms
from django.http import QueryDict

from annotation.exporting.services import HUB, Order
from annotation.exporting.writers import FORMATS
from annotation.models import Project
from annotation.predictions import store

KINDS = {
    "labels": "A row a post, with each field's label in option codes, its source and the shares of the votes.",
    "annotations": "A row for each judgement: who gave it, in which round, and their answers.",
    "posts": "A row a post, with its thread, split and metadata.",
    "predictions": "A row for each post and run: the label, the score, and whether the run refused.",
}


class OrderForm(forms.Form):
    """Its prefix keeps its fields apart from the filter's in one address."""

    prefix = "export"
    kind = forms.ChoiceField(choices=[(kind, kind) for kind in KINDS], required=False, widget=forms.HiddenInput)
    format = forms.ChoiceField(required=False)
    run = forms.ChoiceField(required=False, label="Predictions of")
    real_names = forms.BooleanField(required=False, label="Show annotators' real names, not pseudonyms")

    def __init__(self, project: Project, params: QueryDict) -> None:
        super().__init__(params)
        self.kind_name = params.get("export-kind") or "labels"
        formats = [(name, format.title) for name, format in FORMATS.items()]
        hub = [(HUB, "Hugging Face data set (zip)")] * (self.kind_name == "labels")
        runs = [(run.name, run.name) for run in store().published_runs(project)]
        self.fields["format"].choices = formats + hub  # type: ignore[attr-defined]
        self.fields["run"].choices = [("", "All runs"), *runs]  # type: ignore[attr-defined]
        for name, kind in (("run", "predictions"), ("real_names", "annotations")):
            if self.kind_name != kind:
                del self.fields[name]

    def order(self, post_filter: str) -> Order:
        """Choices that are not on offer fall back to the defaults, which the form then shows."""
        self.is_valid()
        data = self.cleaned_data
        runs = (data["run"],) if data.get("run") else ()
        return Order(self.kind_name, data.get("format") or "csv", post_filter, data.get("real_names", False), runs)
