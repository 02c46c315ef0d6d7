"""Forms for the parts of a scheme. They gather values; `parse_scheme` decides what is valid."""

from collections.abc import Sequence
from typing import Any

from django import forms
from django.forms.formsets import BaseFormSet

from annotation.browse.filters import by_field
from annotation.core.errors import UserError
from annotation.core.rules import Condition
from annotation.core.scheme import Field, Scheme
from annotation.core.scheme_format import BUILTIN, builtin_scheme, read_scheme
from annotation.schemes.changes import TYPES
from annotation.schemes.edits import Data

NAME_HELP = "For exports and commands. It is fixed once saved."


class Prose(forms.CharField):
    def __init__(self, rows: int = 2, **options: Any) -> None:
        super().__init__(required=False, max_length=20_000, widget=forms.Textarea({"rows": rows}), **options)

    def to_python(self, value: Any) -> str:
        return (super().to_python(value) or "").replace("\r\n", "\n")


class Parted(Prose):
    """A list of texts, with a separator between them."""

    def __init__(self, separator: str, **options: Any) -> None:
        super().__init__(**options)
        self.separator = separator

    def prepare_value(self, value: Any) -> Any:
        return self.separator.join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[str]:
        return [part.strip() for part in super().clean(value).split(self.separator) if part.strip()]


class ConditionWidget(forms.CheckboxSelectMultiple):
    template_name = "schemes/condition.html"

    def get_context(self, name: str, value: Any, attrs: Any) -> dict[str, Any]:
        context = super().get_context(name, value, attrs)
        groups = context["widget"]["optgroups"]
        return context | {"groups": [(label, boxes, any(b["selected"] for b in boxes)) for label, boxes, _ in groups]}


class ConditionField(forms.MultipleChoiceField):
    """A condition, as ticks on "field:code"."""

    widget = ConditionWidget

    def offer(self, fields: Sequence[Field]) -> None:
        self.choices = [
            (field.label, [(f"{field.name}:{code}", field.name_of(code)) for code in field.codes])
            for field in fields
            if field.type != "text" and not field.retired
        ]

    def prepare_value(self, value: Any) -> Any:
        if isinstance(value, dict):
            return [f"{name}:{code}" for name, codes in value.items() for code in codes]
        return value

    def clean(self, value: Any) -> Condition:
        return {name: [int(code) for code in codes] for name, codes in by_field(super().clean(value)).items()}


def name_field() -> forms.RegexField:
    problem = "Use small letters a to z, digits and single underscores, and start with a letter."
    return forms.RegexField(
        r"^[a-z][a-z0-9]*(_[a-z0-9]+)*$", max_length=60, help_text=NAME_HELP, error_messages={"invalid": problem}
    )


class GeneralForm(forms.Form):
    title = forms.CharField(max_length=200)
    guidance = Prose(rows=6, help_text="What annotators read before they start.")
    context = forms.BooleanField(label="Show annotators the earlier posts of the thread", required=False)


class FieldForm(forms.Form):
    label = forms.CharField(max_length=200)
    name = name_field()
    type = forms.ChoiceField(choices=TYPES.items(), help_text="Ordinal options rise from first to last.")
    key = forms.RegexField(
        "^[a-z]$",
        required=False,
        max_length=1,
        help_text="Empty takes a free letter.",
        error_messages={"invalid": "Use one small letter from a to z."},
    )
    guidance = Prose(rows=3)
    examples = Parted("\n\n", rows=3, help_text="Put an empty line between two examples.")
    when = ConditionField(label="Ask it only when", required=False, help_text="With no condition it is always asked.")
    retired = forms.BooleanField(label="Retired: keep its answers, but ask it no more", required=False)

    def __init__(self, *args: Any, earlier: Sequence[Field], saved: bool, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["when"].offer(earlier)  # type: ignore[attr-defined]
        self.fields["name"].disabled = saved


class OptionForm(forms.Form):
    code = forms.IntegerField(min_value=0, max_value=9999)
    label = forms.CharField(max_length=200)
    status = forms.ChoiceField()
    guidance = Prose(rows=1)
    aliases = Parted("\n", rows=1, label="Other names in imports")

    def __init__(self, *args: Any, saved: Field | None, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        options = saved.options if saved else []
        code = self.initial.get("code")
        choices = [("offered", "Offered"), ("default", "Offered, the default"), ("retired", "Retired")]
        if code in [option.code for option in options]:
            # Stored answers hold the code.
            self.fields["code"].disabled = True
            choices += [(str(option.code), f"Merged into {option.label}") for option in options if option.code != code]
        self.fields["status"].choices = choices  # type: ignore[attr-defined]


class ClauseForm(forms.Form):
    label = forms.CharField(label="Name of the clause", max_length=200)
    when = ConditionField(label="Holds when", error_messages={"required": "Tick at least one option of a field."})

    def __init__(self, *args: Any, fields: Sequence[Field], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["when"].offer(fields)  # type: ignore[attr-defined]


class RuleForm(forms.Form):
    label = forms.CharField(max_length=200)
    name = name_field()
    yes = forms.CharField(label="Name of outcome 1", max_length=200, initial="yes")
    no = forms.CharField(label="Name of outcome 0", max_length=200, initial="no")
    guidance = Prose()

    def __init__(self, *args: Any, saved: bool, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["name"].disabled = saved


class Rows(BaseFormSet):
    """Rows that editor.js adds, removes and moves."""

    ordering_widget = deletion_widget = forms.HiddenInput

    def values(self) -> list[Data]:
        rows = (form.cleaned_data for form in self.ordered_forms)
        return [{name: value for name, value in row.items() if name not in ("ORDER", "DELETE")} for row in rows]

    def shown(self) -> list[forms.Form]:
        """In the order in which the user left them."""
        return sorted(self.forms, key=lambda form: str(form["ORDER"].value() or 999).zfill(3))


def rows_of(form: type[forms.Form], limit: int) -> Any:
    return forms.formset_factory(
        form, Rows, extra=0, can_order=True, can_delete=True, max_num=limit, absolute_max=5 * limit, validate_max=True
    )


OptionRows, ClauseRows = rows_of(OptionForm, 100), rows_of(ClauseForm, 200)


def option_rows(field: Field) -> list[Data]:
    rows = []
    for option in field.options:
        status = "default" if option.code == field.default else "retired" if option.retired else "offered"
        rows.append(option.model_dump() | {"status": status if option.merged_into is None else str(option.merged_into)})
    return rows


def field_data(form: FieldForm, rows: list[Data]) -> Data:
    defaults = [row["code"] for row in rows if row["status"] == "default"]
    if len(defaults) > 1:
        raise UserError("Only one option can be the default.")
    options = []
    for row in rows:
        status = row.pop("status")
        options.append(row | {"retired": status == "retired", "merged_into": int(status) if status.isdigit() else None})
    return form.cleaned_data | {"options": options, "default": next(iter(defaults), None)}


class LoadForm(forms.Form):
    file = forms.FileField(label="A scheme file", required=False)
    builtin = forms.ChoiceField(
        label="Or a built-in scheme", required=False, choices=[("", "–"), *((name, name) for name in BUILTIN)]
    )

    def scheme(self) -> Scheme:
        if not self.is_valid() or not any(self.cleaned_data.values()):
            raise UserError("Choose a scheme file that is not empty, or a built-in scheme.")
        file = self.cleaned_data["file"]
        return read_scheme(file) if file else builtin_scheme(self.cleaned_data["builtin"])
