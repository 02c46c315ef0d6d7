from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from django import forms
from django.forms.renderers import TemplatesSetting

from annotation.core.errors import UserError
from annotation.core.scheme import Field


class Renderer(TemplatesSetting):
    """Makes `{{ form }}` and `{{ form.name.as_field_group }}` use the design system."""

    form_template_name = "components/form.html"
    field_template_name = "components/field.html"


class PercentField(forms.FloatField):
    """A share from 0 to 1 that people read and type as a percentage."""

    def __init__(self, *, low: float = 0, high: float = 100, **kwargs: Any) -> None:
        super().__init__(min_value=low, max_value=high, **kwargs)

    def prepare_value(self, value: Any) -> Any:
        return f"{100 * value:g}" if isinstance(value, float) else value

    def clean(self, value: Any) -> float | None:
        percent = super().clean(value)
        return None if percent is None else float(percent) / 100


@contextmanager
def errors_on(form: forms.BaseForm, field: str | None = None) -> Iterator[None]:
    """A `UserError` ends the block, and is shown on the form."""
    try:
        yield
    except UserError as error:
        form.add_error(field, str(error))


def field_choices(fields: Iterable[Field]) -> list[tuple[str, str]]:
    return [(field.name, field.label) for field in fields]
