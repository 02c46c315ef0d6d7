"""Reads a `PostFilter` from query parameters, and shows it as a form and in words."""

from collections.abc import Iterable
from dataclasses import replace
from html import escape
from typing import Any

from django import forms
from django.forms.utils import flatatt
from django.http import QueryDict
from django.utils.html import format_html
from django.utils.safestring import SafeString

from annotation.browse.filters import STATES, PostFilter
from annotation.browse.words import parse_query
from annotation.core.errors import UserError
from annotation.core.scheme import Field
from annotation.core.splits import SPLITS
from annotation.domains import domain_choices
from annotation.models import Project
from annotation.posts import MAX_POST_LENGTH
from annotation.predictions import store

ANY = [("", "Any")]
MAIN_FILTERS = ("q", "domain", "split", "state", "label")
SPECIAL_LABELS = {"any": "any label", "none": "no label", "tie": "tied"}
NO_PREDICTION = {"refused": "refused", "failed": "failed", "not_asked": "not asked"}


class Select(forms.Select):
    """Django renders a template for each option, which for a scheme's options takes longer than the search."""

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        options = "".join(
            f'<option value="{escape(str(code))}"{" selected" * (str(code) == value)}>{escape(str(text))}</option>'
            for code, text in self.choices
        )
        return format_html('<select name="{}"{}>{}</select>', name, flatatt(attrs or {}), SafeString(options))


class OnePerSelect(Select):
    """A drop-down list for each chosen value, and an empty one for the next."""

    def value_from_datadict(self, data: Any, files: Any, name: str) -> list[str]:
        return [value for value in data.getlist(name) if value]

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        values: list[str] = [*value, ""]
        html = super().render(name, values[0], attrs)
        for other in values[1:]:
            html += super().render(name, other, {"aria-label": f"Another {name}"})
        return html


def optional(field: type[forms.Field], label: str, **options: Any) -> Any:
    if issubclass(field, forms.ChoiceField):
        options.setdefault("widget", Select)
    return field(label=label, required=False, **options)


class FilterForm(forms.Form):
    q = optional(forms.CharField, "Search", max_length=1000, widget=forms.SearchInput({"dir": "auto"}))
    domain = optional(forms.CharField, "Domain", strip=False, widget=Select)
    split = optional(forms.ChoiceField, "Split", choices=ANY + [(split, split) for split in SPLITS])
    state = optional(forms.ChoiceField, "State", choices=ANY + list(STATES.items()))
    label = optional(forms.MultipleChoiceField, "Label", widget=OnePerSelect)
    batch = optional(forms.TypedChoiceField, "Batch", coerce=int, empty_value=None)
    annotator = optional(forms.TypedChoiceField, "Annotator", coerce=int, empty_value=None)
    answer = optional(forms.MultipleChoiceField, "Answer", widget=OnePerSelect)
    run = optional(forms.TypedChoiceField, "Run", coerce=int, empty_value=None)
    predicted = optional(forms.ChoiceField, "Predicted")
    min_score = optional(forms.FloatField, "Score from")
    max_score = optional(forms.FloatField, "Score up to")
    subforum = optional(forms.CharField, "Subforum", strip=False)
    thread = optional(forms.CharField, "Thread", strip=False)
    author = optional(forms.CharField, "Author")
    since = optional(forms.DateField, "Posted from", widget=forms.DateInput({"type": "date"}))
    until = optional(forms.DateField, "Posted up to", widget=forms.DateInput({"type": "date"}))
    min_length = optional(forms.IntegerField, "Characters from", min_value=0, max_value=MAX_POST_LENGTH)
    max_length = optional(forms.IntegerField, "Characters up to", min_value=0, max_value=MAX_POST_LENGTH)

    def __init__(self, project: Project, params: QueryDict) -> None:
        super().__init__(params)
        scheme, runs = project.scheme, store().published_runs(project)
        run = next((run for run in runs if str(run.id) == params.get("run")), None)
        predicted = scheme.by_name[run.field] if run and run.field in scheme.by_name else scheme.main_field
        self.fields["domain"].widget.choices = ANY + domain_choices(project)
        choices = {
            "label": code_choices(scheme.main_first, SPECIAL_LABELS),
            "answer": code_choices([field for field in scheme.main_first if not scheme.is_derived(field.name)], {}),
            "batch": list(project.batches.order_by("-pk").values_list("pk", "name")),
            "annotator": list(project.annotators.order_by("name").values_list("pk", "name")),
            "run": [(run.id, run.name) for run in runs],
            "predicted": [*((option.code, option.label) for option in predicted.options), *NO_PREDICTION.items()],
        }
        self.names = {"state": STATES} | {name: {str(k): v for k, v in pairs} for name, pairs in choices.items()}
        for name, pairs in choices.items():
            self.fields[name].choices = ANY + pairs  # type: ignore[attr-defined]

    def main_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in MAIN_FILTERS]

    def more_fields(self) -> list[forms.BoundField]:
        return [field for field in self if field.name not in MAIN_FILTERS]

    def uses_more(self) -> bool:
        return any(field.value() for field in self.more_fields())

    def clean_q(self) -> str:
        try:
            parse_query(self.cleaned_data["q"])
        except UserError as error:
            raise forms.ValidationError(str(error)) from None
        return str(self.cleaned_data["q"])

    def clean(self) -> None:
        data = self.cleaned_data
        by_run = any(data.get(name) not in ("", None) for name in ("predicted", "min_score", "max_score"))
        if by_run and not data.get("run") and "run" not in self.errors:
            self.add_error("run", "Choose the run whose predictions you mean.")
        for low, high in (("min_score", "max_score"), ("since", "until"), ("min_length", "max_length")):
            if data.get(low) is not None and data.get(high) is not None and data[low] > data[high]:
                self.add_error(high, "The range ends before it starts.")

    def post_filter(self) -> PostFilter:
        if not self.is_valid():
            name, errors = next(iter(self.errors.items()))
            raise UserError(f"The filter “{self.fields[name].label}” is not valid. {errors[0]}")
        values: dict[str, Any] = {k: tuple(v) if isinstance(v, list) else v for k, v in self.cleaned_data.items()}
        return PostFilter(**values)

    def chips(self) -> list[tuple[str, PostFilter]]:
        """Each part of the filter in words, with the filter that is left without it."""
        chosen, found = self.post_filter(), []
        for name, given in chosen.given().items():
            for value in given if isinstance(given, tuple) else [given]:
                rest = tuple(v for v in given if v != value) if isinstance(given, tuple) else getattr(PostFilter, name)
                without: dict[str, Any] = {name: rest}
                if name == "run":
                    without |= {"predicted": "", "min_score": None, "max_score": None}
                text = self.names.get(name, {}).get(str(value), value)
                words = str(text) if name == "label" else f"{self.fields[name].label}: {text}"
                found.append((words, replace(chosen, **without)))
        return found


def code_choices(fields: Iterable[Field], special: dict[str, str]) -> list[tuple[Any, str]]:
    return [
        (f"{field.name}:{value}", f"{field.label}: {text}")
        for field in fields
        for value, text in [*((code, field.name_of(code)) for code in field.codes), *special.items()]
    ]


def filter_form(project: Project, params: QueryDict | str) -> FilterForm:
    return FilterForm(project, QueryDict(params) if isinstance(params, str) else params)


def read_filter(project: Project, params: QueryDict | str) -> PostFilter:
    """From `request.GET` or `PostFilter.query()`. Other parameters are ignored; a bad value is a `UserError`."""
    return filter_form(project, params).post_filter()


def describe(project: Project, post_filter: PostFilter) -> str:
    return "; ".join(words for words, _ in filter_form(project, post_filter.query()).chips()) or "All posts"
