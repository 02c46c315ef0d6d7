from typing import Any

from django import forms
from django.contrib.auth.models import User

from annotation.core.sampling import MAX_SEED
from annotation.display.forms import PercentField, field_choices
from annotation.models import Project
from models_app.active import setup, starting
from models_app.active.models import Learning
from models_app.active.simulating import FEATURES, MAX_REPEATS, Trial
from models_app.ml.registry import RECIPES
from models_app.ml.strategies import STRATEGIES
from models_app.models import Run

STRATEGY_CHOICES = [(name, strategy.title) for name, strategy in STRATEGIES.items()]
# A scheduled run has nobody to name its teacher, its target domain or its word list.
UNATTENDED_NEEDS = {"download", "unlabelled"}
MAX_SEED_WORDS = 500


class LearningForm(forms.ModelForm):
    strategy = forms.ChoiceField(
        choices=[(name, f"{each.title}: {each.summary}") for name, each in STRATEGIES.items()], widget=forms.RadioSelect
    )
    field = forms.ChoiceField(label="Field to learn")
    retrain_every = forms.IntegerField(
        label="Retrain every (labels)",
        min_value=0,
        max_value=100_000,
        help_text="A quick model retrains in the background and re-orders the queue. With 0, only runs order it.",
    )
    seed_words = forms.CharField(
        required=False,
        max_length=20_000,
        widget=forms.Textarea({"rows": 3}),
        help_text="Words or phrases, parted by commas or lines; a closing * matches any ending. "
        "Posts that hold them come early, until a few positives are labelled.",
    )
    llm_run = forms.ModelChoiceField(
        Run.objects.none(), required=False, label="LLM to disagree with", empty_label="The newest LLM run on the field"
    )
    scheduled_recipe = forms.ChoiceField(
        required=False,
        label="Heavier retraining",
        help_text="It uses the settings of the recipe’s newest run, and may download its encoder. "
        "The new model is promoted only if it beats the active one on validation posts.",
    )
    scheduled_hours = forms.IntegerField(
        label="At most every (hours)", min_value=1, max_value=8760, help_text="And only when labels have changed."
    )

    class Meta:
        model = Learning
        fields = ("strategy", "field", "retrain_every", "seed_words", "llm_run", "scheduled_recipe", "scheduled_hours")

    def __init__(self, project: Project, data: Any = None) -> None:
        field = setup.steering_field(project)
        super().__init__(data, instance=setup.learning_of(project), initial={"field": field.name})
        fields: dict[str, Any] = self.fields
        fields["field"].choices = field_choices(project.scheme.predictable_fields)
        fields["llm_run"].queryset = setup.runs_on(project, field).exclude(kind=Run.Kind.MODEL)
        recipes = [r for r in RECIPES.values() if r.classifies and r.uses_labels and r.needs <= UNATTENDED_NEEDS]
        fields["scheduled_recipe"].choices = [("", "None"), *((recipe.name, recipe.title) for recipe in recipes)]

    def clean_seed_words(self) -> str:
        words = str(self.cleaned_data["seed_words"])
        if len(setup.seed_entries(words)) > MAX_SEED_WORDS:
            raise forms.ValidationError(f"Give {MAX_SEED_WORDS} seed words at most.")
        return words


class OrderForm(forms.Form):
    run = forms.ModelChoiceField(
        Run.objects.none(), required=False, label="Order it now by", empty_label="The quick model, retrained"
    )

    def __init__(self, project: Project, data: Any = None) -> None:
        super().__init__(data)
        self.fields["run"].queryset = setup.pool_scorers(project, setup.steering_field(project))  # type: ignore[attr-defined]


class BorrowForm(forms.Form):
    source = forms.ModelChoiceField(Run.objects.none(), label="Model", empty_label=None)

    def __init__(self, project: Project, user: User, data: Any = None) -> None:
        super().__init__(data)
        source: Any = self.fields["source"]
        source.queryset = self.runs = starting.borrowable(project, user)
        source.label_from_instance = lambda run: f"{run.project.name}: {run.name}"


class TrialForm(forms.Form):
    strategy = forms.ChoiceField(choices=STRATEGY_CHOICES)
    field = forms.ChoiceField()
    features = forms.ChoiceField(choices=list(FEATURES.items()))
    budget = forms.IntegerField(label="Labels", min_value=1, max_value=100_000)
    step = forms.IntegerField(label="Retrain every", min_value=1, max_value=100_000)
    repeats = forms.IntegerField(label="Seeds", min_value=1, max_value=MAX_REPEATS)
    seed = forms.IntegerField(label="First seed", min_value=0, max_value=MAX_SEED)
    thin_to = PercentField(label="Thin positives to (%)", low=0.1, high=99, required=False)

    def __init__(self, project: Project, data: Any = None) -> None:
        own = {"strategy": setup.learning_of(project).strategy, "field": setup.steering_field(project).name}
        super().__init__(data, initial=vars(Trial(repeats=3)) | own)
        self.fields["field"].choices = field_choices(project.scheme.predictable_fields)  # type: ignore[attr-defined]
