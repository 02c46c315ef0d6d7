from urllib.parse import urlsplit

from django import forms

from annotation.core.addresses import is_web_address
from api.models import Scope


class KeyForm(forms.Form):
    name = forms.CharField(max_length=100, help_text="What uses it, such as the forum’s name.")
    scopes = forms.MultipleChoiceField(
        choices=Scope.choices, initial=[Scope.SCORE, Scope.SUBMIT, Scope.READ], widget=forms.CheckboxSelectMultiple
    )
    domain = forms.CharField(
        max_length=200,
        required=False,
        help_text="For the posts and texts that name none. Give the domain that the forum’s posts have in this "
        "project: the model adapts to it, and reports find their posts by it.",
    )
    per_minute = forms.IntegerField(label="Requests a minute", min_value=1, max_value=1_000_000, initial=600)


class WebhookForm(forms.Form):
    url = forms.CharField(label="Address", max_length=2000, widget=forms.URLInput({"placeholder": "https://"}))
    domain = forms.CharField(max_length=200, required=False, help_text="Only decisions on its posts. Empty: all.")

    def clean_url(self) -> str:
        """Whether the address is public is checked at each connection, as a name can change its address."""
        url: str = self.cleaned_data["url"]
        if not (is_web_address(url) and url.isprintable()) or urlsplit(url).username:
            raise forms.ValidationError("Give an http or https address, without a user name or password.")
        return url
