from typing import Any

from django import forms
from django.db.models import QuerySet

from annotation.display.forms import PercentField
from annotation.models import Project
from moderation.models import Case, Entry, Policy, Setup

MAX_BACKLOG = 100_000


class CaseFilter(forms.Form):
    SHOWN: dict[str, tuple[str, dict[str, Any]]] = {
        "waiting": ("Waiting", {"rank__isnull": False}),
        "urgent": ("Waiting and urgent", {"rank__isnull": False, "urgent": True}),
        "escalated": ("Escalated", {"rank__isnull": False, "state": Case.State.ESCALATED}),
        "appealed": ("Appealed", {"rank__isnull": False, "state": Case.State.APPEALED}),
        "decided": ("Decided", {"state": Case.State.DECIDED}),
        "flagged": ("Flagged by the model", {"flagged": True}),
        "reported": ("Reported", {"report_count__gt": 0}),
        "audit": ("Random checks", {"audit_chance__isnull": False}),
        "missed": ("Random checks that were hate", {"audit_chance__isnull": False, "decision__label": 1}),
    }
    show = forms.ChoiceField(choices=[("", "All"), *((key, name) for key, (name, _) in SHOWN.items())], required=False)
    decision = forms.ChoiceField(choices=[("", "Any"), *Entry.Action.choices[:3]], required=False)
    author = forms.CharField(label="Author’s pseudonym", required=False, max_length=40)

    def cases(self, project: Project) -> QuerySet[Case]:
        if not self.is_valid():
            return project.cases.none()
        given = self.cleaned_data
        cases = project.cases.filter(**(self.SHOWN[given["show"]][1] if given["show"] else {}))
        if given["decision"]:
            cases = cases.filter(decision__action=given["decision"])
        if given["author"]:
            theirs = Case.objects.exclude(post__author="").filter(post__author=given["author"])
            cases = cases.filter(pk__in=theirs.values("pk"))
        return cases.select_related("post", "decision").order_by("-pk")


class AppealForm(forms.Form):
    statement = forms.CharField(
        label="Why should it be looked at again?", max_length=2000, widget=forms.Textarea({"rows": 2})
    )


class GoalForm(forms.Form):
    goal = forms.ChoiceField(label="Choose by", choices=Setup.Goal.choices)
    wanted = forms.FloatField(min_value=0, max_value=10**7, required=False)
    daily_posts = forms.IntegerField(label="Posts a day", min_value=1, max_value=10**9, required=False)

    def clean(self) -> dict[str, Any]:
        given = super().clean() or {}
        goal, wanted = given.get("goal"), given.get("wanted")
        if goal != Setup.Goal.MODEL and not wanted and not self.errors:
            self.add_error("wanted", "Give the figure that you want.")
        elif goal in (Setup.Goal.PRECISION, Setup.Goal.RECALL) and wanted and not 1 <= wanted <= 100:
            self.add_error("wanted", "Give a percentage from 1 to 100.")
        return given | {"wanted": wanted or 0}


class ScreeningForm(forms.ModelForm):
    audit_share = PercentField(
        label="Random checks, in percent of unflagged posts", help_text="They measure what the model misses."
    )

    class Meta:
        model = Setup
        fields = ["watching", "audit_share", "urgent_words"]
        labels = {"watching": "Screen imported and crawled posts as they arrive"}
        widgets = {"urgent_words": forms.Textarea({"rows": 3, "maxlength": 10_000})}
        help_texts = {
            "watching": "From now on. Posts that come through the API are always screened.",
            "urgent_words": "A case with one of these words comes first, as do those that a model of threats or a "
            "report marks. Separate them by commas; * stands for any ending.",
        }


class BacklogForm(forms.Form):
    limit = forms.IntegerField(label="At most this many cases", min_value=1, max_value=MAX_BACKLOG, initial=200)


class PolicyForm(forms.ModelForm):
    class Meta:
        model = Policy
        fields = ["name", "code", "kind", "retired"]

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        # Forums and the log refer to a policy by its code.
        self.fields["code"].disabled = bool(self.instance.pk)
        for name, field in self.fields.items():
            field.widget.attrs["aria-label"] = name.capitalize()


class PolicyList(forms.BaseInlineFormSet):
    def clean(self) -> None:
        super().clean()
        offered = [form.instance for form in self.forms if form.instance.kind and not form.instance.retired]
        if not any(self.errors) and len({policy.is_breach for policy in offered}) < 2:
            raise forms.ValidationError("Moderators need at least one breach and one reason to keep a post.")


PolicyFormSet = forms.inlineformset_factory(Project, Policy, PolicyForm, PolicyList, extra=2, can_delete=False)
