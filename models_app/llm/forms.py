from dataclasses import fields
from typing import Any

from django import forms

from annotation.display.forms import field_choices
from annotation.domains import domains
from annotation.models import Project
from models_app.llm.core.endpoint import OPENAI_URL
from models_app.llm.core.messages import Limits
from models_app.llm.core.task import MODES
from models_app.llm.core.wording import CONTEXTS, LANGUAGES
from models_app.llm.models import Prompt
from models_app.llm.planning import MOST_CONCURRENT, Spending, Wish
from models_app.llm.prompts import LONGEST_INSTRUCTIONS, MOST_SHOTS, drafted_prompt
from models_app.llm.selection import SPLIT_CHOICES, Selection

PLAIN_PROMPT = "Plain zero-shot question"


def model_field(**options: Any) -> forms.CharField:
    return forms.CharField(max_length=150, widget=forms.TextInput({"list": "models", "autocomplete": "off"}), **options)


class EndpointForm(forms.Form):
    base_url = forms.CharField(
        label="Address",
        max_length=500,
        required=False,
        help_text=f"OpenAI's is {OPENAI_URL}. Leave it empty to use the operator's endpoint and key.",
    )
    key = forms.CharField(
        label="API key",
        max_length=1000,
        required=False,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        help_text="It is never shown again. Empty keeps the stored key, unless the address changes.",
    )
    model = model_field(
        label="Usual model", required=False, help_text="Offered for new runs, and drafts counter-speech."
    )


class DraftForm(forms.Form):
    field = forms.ChoiceField()
    mode = forms.ChoiceField(label="The LLM replies with", choices=MODES)
    context = forms.ChoiceField(label="Explain", choices=CONTEXTS)
    language = forms.ChoiceField(choices={code: phrases.name for code, phrases in LANGUAGES.items()})

    def __init__(self, project: Project, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["field"].choices = field_choices(project.scheme.predictable_fields)  # type: ignore[attr-defined]


class PromptForm(DraftForm):
    SAVED = ("name", "field", "mode", "instructions", "shots")

    name = forms.CharField(max_length=100, help_text="A name that is in use gets a new version. Old ones stay.")
    instructions = forms.CharField(
        max_length=LONGEST_INSTRUCTIONS,
        widget=forms.Textarea({"rows": 14, "dir": "auto"}),
        help_text="Sent just as they stand. Write in any language; the post follows between <post> tags.",
    )
    shots = forms.IntegerField(
        label="Examples",
        min_value=0,
        max_value=MOST_SHOTS,
        initial=0,
        help_text="Labelled training posts, a class at a time. They are sent with every post, and never judged on.",
    )


class SpendingForm(forms.Form):
    input_price = forms.FloatField(min_value=0, required=False, help_text="Of a million tokens.")
    output_price = forms.FloatField(min_value=0, required=False, help_text="Of a million tokens.")
    budget = forms.FloatField(min_value=0, required=False, help_text="The run stops before it would cost more.")
    concurrency = forms.IntegerField(
        label="Calls at once", min_value=1, max_value=MOST_CONCURRENT, initial=Limits.concurrency
    )
    requests_per_minute = forms.IntegerField(label="Requests a minute", min_value=1, required=False)
    tokens_per_minute = forms.IntegerField(label="Tokens a minute", min_value=1, required=False)
    use_batches = forms.BooleanField(
        label="Use the Batch API", required=False, help_text="Half the price; takes up to a day."
    )

    @property
    def spending_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in SpendingForm.base_fields]

    def spending(self) -> Spending:
        return Spending(**{field.name: self.cleaned_data[field.name] for field in fields(Spending)})


class AskForm(SpendingForm):
    model = model_field()
    prompt = forms.ModelChoiceField(Prompt.objects.none(), required=False, empty_label=PLAIN_PROMPT)
    field = forms.ChoiceField(required=False, help_text="A prompt that fills in the form can answer for any field.")
    name = forms.CharField(
        label="Name of the run", max_length=200, required=False, help_text="Empty: the model's name."
    )
    split = forms.ChoiceField(choices=SPLIT_CHOICES)
    domain = forms.ChoiceField(required=False)
    limit = forms.IntegerField(label="At most", min_value=1, required=False, help_text="Posts, drawn at random.")
    labelled_only = forms.BooleanField(label="Only posts with a human label", required=False)

    def __init__(self, project: Project, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.project = project
        form: dict[str, Any] = self.fields
        form["prompt"].queryset = project.prompts.order_by("name", "-version").defer("instructions")
        form["field"].choices = [("", "The prompt's own"), *field_choices(project.scheme.predictable_fields)]
        form["domain"].choices = [("", "All"), *((name, name) for name in domains(project) if name)]

    def wish(self) -> Wish:
        data, spending = self.cleaned_data, self.spending()
        prompt = data["prompt"] or drafted_prompt(self.project, field=data["field"] or None)
        selection = Selection(data["split"], data["domain"] or None, data["labelled_only"], data["limit"])
        return Wish(prompt, data["model"], data["name"], data["field"] or None, selection, spending)
