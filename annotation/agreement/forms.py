from typing import Any

from django import forms
from django.http import Http404

from annotation.agreement.loading import Question
from annotation.core.errors import UserError
from annotation.core.ratings import LEVELS
from annotation.core.scheme import Field
from annotation.core.splits import SPLITS
from annotation.domains import domains
from annotation.models import Project


class QuestionForm(forms.Form):
    batch = forms.TypedChoiceField(coerce=int, empty_value=None, required=False)
    domain = forms.ChoiceField(required=False)
    split = forms.ChoiceField(choices=[("", "All"), *((split, split) for split in SPLITS)], required=False)
    level = forms.ChoiceField(
        label="Level of measurement",
        choices=[("", "The field’s own"), *((level, level) for level in LEVELS)],
        required=False,
    )

    def __init__(self, project: Project, data: Any) -> None:
        super().__init__(data)
        choices: dict[str, list[Any]] = {
            "batch": list(project.batches.order_by("-pk").values_list("pk", "name")),
            "domain": [(domain, domain) for domain in domains(project) if domain],
        }
        for name, options in choices.items():
            self.fields[name].choices = [("", "All"), *options]  # type: ignore[attr-defined]

    def question(self, field: str = "") -> Question:
        if not self.is_valid():
            raise UserError(f"The address names a {' and a '.join(self.errors)} that this project does not have.")
        return Question(**self.cleaned_data, field=field)


def chosen_field(project: Project, name: str) -> Field:
    """The coded field of this name, or with none the main one."""
    field = next((field for field in project.scheme.coded_fields if field.name == name), None)
    if name and not field:
        raise Http404
    return field or project.scheme.main_field
