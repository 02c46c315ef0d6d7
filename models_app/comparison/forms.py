from typing import Any

from django import forms

from annotation.core.errors import UserError
from annotation.core.splits import SHARES
from annotation.domains import domain_choices
from annotation.models import Project
from models_app.comparison.lineup import Filters
from models_app.comparison.services import comparable, default_pair
from models_app.models import Run


class CompareForm(forms.Form):
    a = forms.ModelChoiceField(Run.objects.none(), label="Run A", required=False, empty_label=None)
    b = forms.ModelChoiceField(Run.objects.none(), label="Run B", required=False, empty_label=None)
    domain = forms.ChoiceField(required=False)
    split = forms.ChoiceField(required=False, choices=[("", "All"), *((name, name) for name in SHARES)])

    def __init__(self, project: Project, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.project = project
        fields: dict[str, Any] = self.fields
        fields["a"].queryset = fields["b"].queryset = comparable(project)
        fields["domain"].choices = [("", "All"), *domain_choices(project)]

    def chosen(self) -> tuple[Run, Run, Filters] | None:
        """What was asked for, with a default for a run that was not. None if no two runs can be compared."""
        if not self.is_valid():
            raise UserError("The project has no such run, domain or split.")
        a, b = self.cleaned_data["a"], self.cleaned_data["b"]
        pair = (a, b) if a and b else default_pair(self.project, a, b)
        if not pair:
            return None
        filters = Filters(self.cleaned_data["domain"], self.cleaned_data["split"])
        self.data = vars(filters) | {"a": pair[0].pk, "b": pair[1].pk}
        return pair[0], pair[1], filters
