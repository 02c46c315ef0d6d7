from typing import Any

from django import forms
from django.contrib.auth.forms import PasswordChangeForm, SetPasswordForm, UserCreationForm
from django.contrib.auth.models import User

from annotation.models import Annotator, Role


def word_passwords(first: forms.Field, second: forms.Field) -> None:
    first.help_text = "At least 8 characters, and not a common password."
    second.label, second.help_text = f"{first.label} again", ""


class AccountForm(UserCreationForm):
    class Meta:
        model = User
        fields = ["username"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["username"].help_text = "Letters, digits and @ . + - _"
        word_passwords(self.fields["password1"], self.fields["password2"])


class NewPasswordForm(SetPasswordForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        word_passwords(self.fields["new_password1"], self.fields["new_password2"])


class ChangePasswordForm(NewPasswordForm, PasswordChangeForm):
    pass


class RoleForm(forms.Form):
    role = forms.ChoiceField(choices=Role.choices)


class InvitationForm(RoleForm):
    note = forms.CharField(label="For whom", max_length=100, required=False)


class WorkloadForm(forms.Form):
    quota = forms.IntegerField(min_value=0, max_value=10**9, required=False)
    stage = forms.ChoiceField(choices=Annotator.Stage.choices, required=False)
