from typing import Any

from django import forms

from annotation.display.forms import PercentField
from annotation.domains import domain_choices, domain_named
from annotation.models import Project
from models_app.ml.prevalence import sample_size
from models_app.models import Run
from models_app.predictions import published

MARGINS = (0.05, 0.03, 0.02, 0.01)


class ScopeForm(forms.Form):
    domain = forms.ChoiceField(required=False)

    def __init__(self, project: Project, data: Any) -> None:
        super().__init__(data)
        self.fields["domain"].choices = [("", "All"), *domain_choices(project)]  # type: ignore[attr-defined]

    def clean_domain(self) -> str | None:
        name = self.cleaned_data["domain"]
        return domain_named(name) if name else None


class ChoiceForm(ScopeForm):
    run = forms.ModelChoiceField(Run.objects.none(), empty_label=None)
    field_order = ["run", "domain"]

    def __init__(self, project: Project, data: Any) -> None:
        super().__init__(project, data)
        run: Any = self.fields["run"]
        run.queryset = published(project).filter(field__in=list(project.scheme.by_name))
        run.label_from_instance = lambda each: f"{each.name} ({each.field})"


class SampleForm(ChoiceForm):
    margin = PercentField(low=0.1, high=25)
    share = PercentField(low=0.1, high=50)


def sizes_for(share: float, posts: int) -> list[tuple[str, int]]:
    """(margin in points, sample size)"""
    return [(f"{100 * margin:g}", sample_size(margin, share, posts)) for margin in MARGINS]
