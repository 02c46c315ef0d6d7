from typing import Any

from django import forms

from annotation.core.errors import UserError
from annotation.core.scheme_format import BUILTIN, builtin_scheme, read_scheme
from annotation.display.forms import PercentField
from annotation.models import Project

OVERLAP_HELP = "How many people judge each post. Agreement can be measured only with two or more."


class NewProjectForm(forms.Form):
    name = forms.CharField(max_length=100, widget=forms.TextInput({"autofocus": True}))
    scheme = forms.ChoiceField(help_text="The form that annotators fill in. You can edit it later.")
    file = forms.FileField(label="Or a scheme file", required=False)
    overlap = forms.IntegerField(min_value=1, max_value=50, initial=2, help_text=OVERLAP_HELP)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.schemes = {name: (f"{name}: {builtin_scheme(name).title}", builtin_scheme(name)) for name in BUILTIN}
        self.schemes |= {
            str(each.pk): (f"A copy from {each}", each.scheme) for each in Project.objects.order_by("name")
        }
        self.fields["scheme"].choices = [(key, label) for key, (label, _) in self.schemes.items()]  # type: ignore[attr-defined]

    def clean_scheme(self) -> Any:
        return self.schemes[self.cleaned_data["scheme"]][1]

    def clean_file(self) -> Any:
        file = self.cleaned_data["file"]
        try:
            return file and read_scheme(file)
        except UserError as error:
            raise forms.ValidationError(str(error)) from None


class SettingsForm(forms.ModelForm):
    SECTIONS = {
        "Project": ["name", "overlap", "overlap_share", "break_ties"],
        "Order of the queue": ["serve_pool", "random_share", "suggestions", "withheld_share"],
        "Quality checks": ["pass_mark", "check_share"],
        "Care for annotators": ["notice", "blur", "break_minutes", "daily_cap"],
    }

    overlap = forms.IntegerField(min_value=1, max_value=50, help_text=OVERLAP_HELP)
    overlap_share = PercentField(label="Posts that get the full overlap (%)", help_text="The others are judged once.")
    random_share = PercentField(
        low=5,
        label="Random share (%)",
        help_text="Drawn by chance even when a model orders the queue. Test posts come only this way.",
    )
    withheld_share = PercentField(
        low=5,
        label="Suggestions withheld (%)",
        help_text="Comparing these answers with the rest shows how much suggestions sway people.",
    )
    pass_mark = PercentField(label="Pass mark (%)", help_text="Applies once a batch is set up as a qualification test.")
    check_share = PercentField(
        high=50,
        label="Hidden gold checks (%)",
        help_text="The share of each person’s posts that comes from a batch of gold checks.",
    )

    class Meta:
        model = Project
        fields = [
            *("name", "overlap", "overlap_share", "break_ties", "serve_pool", "random_share", "suggestions"),
            *("withheld_share", "pass_mark", "check_share", "notice", "blur", "break_minutes", "daily_cap"),
        ]
        widgets = {"notice": forms.Textarea({"rows": 3})}
        labels = {
            "break_ties": "Ask one more person when the vote is tied",
            "serve_pool": "Serve other posts when no batch is open",
            "suggestions": "Show the active model’s suggestion",
            "notice": "Your addition to the content notice",
            "blur": "Blur each post until a key is pressed",
            "break_minutes": "Suggest a break after (minutes)",
            "daily_cap": "Posts a person may do in a day",
        }
        help_texts = {
            "serve_pool": "Turn this off to have only your batches labelled.",
            "suggestions": "Answers given with a suggestion in sight stay out of agreement.",
            "notice": "Shown before someone’s first post. Say whom to talk to.",
            "blur": "Each annotator can change this for themselves.",
            "break_minutes": "0 for never.",
            "daily_cap": "0 for no limit.",
        }

    def sections(self) -> list[tuple[str, list[forms.BoundField]]]:
        return [(title, [self[name] for name in names]) for title, names in self.SECTIONS.items()]
