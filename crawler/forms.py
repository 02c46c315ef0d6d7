from typing import Any

from django import forms

from crawler.models import Source
from crawler.parsing.presets import PRESETS, SELECTORS


class SourceForm(forms.ModelForm):
    engine = forms.ChoiceField(
        required=False,
        choices=[("", "Tell from the page"), *((engine, preset.label) for engine, preset in PRESETS.items())],
    )

    class Meta:
        model = Source
        fields = [
            *("url", "engine", "include", "exclude", "domain", "delay", "contact"),
            *("time_zone", "date_order", "repeat_hours", "next_crawl"),
        ]
        labels = {"delay": "Delay in seconds", "next_crawl": "Next crawl (UTC)"}
        help_texts = {
            "url": "The forum's front page, a subforum or a single thread. The crawl stays on this host.",
            "include": "One pattern a line; * stands for any text. If there are any, only the links to subforums and "
            "threads that contain one are followed.",
            "exclude": "A link that contains one of these is never followed.",
            "domain": "The forum's name in this project. Empty means its host.",
            "delay": "Between requests. robots.txt may ask for more.",
            "contact": "An e-mail or web address for the forum's owners, sent with every request.",
            "time_zone": "Of the times that the forum shows, such as Europe/Stockholm. Empty means the engine's own.",
            "date_order": "For dates such as 01-02-2020.",
            "repeat_hours": "Looks for new posts.",
            "next_crawl": "Empty means now if it repeats, and otherwise when you start it.",
        }
        widgets = {
            "url": forms.TextInput({"placeholder": "https://forum.example.org/", "inputmode": "url"}),
            "include": forms.Textarea({"rows": 2, "spellcheck": "false"}),
            "exclude": forms.Textarea({"rows": 2, "spellcheck": "false"}),
            "next_crawl": forms.DateTimeInput({"type": "datetime-local"}, format="%Y-%m-%dT%H:%M"),
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for name, meaning in SELECTORS.items():
            initial = self.instance.selectors.get(name)
            self.fields[f"css_{name}"] = forms.CharField(
                label=name.capitalize(), help_text=meaning, required=False, max_length=1000, initial=initial
            )

    def clean(self) -> dict[str, Any] | None:
        self.instance.selectors = {name: css for name in SELECTORS if (css := self.cleaned_data.get(f"css_{name}"))}
        return super().clean()

    def selector_fields(self) -> list[forms.BoundField]:
        """Each shows the preset's own selector while it is empty."""
        preset = PRESETS.get(self["engine"].value())
        for name in SELECTORS:
            self.fields[f"css_{name}"].widget.attrs["placeholder"] = " ".join(getattr(preset, name, "").split())
        return [self[f"css_{name}"] for name in SELECTORS]


class StartForm(forms.Form):
    max_pages = forms.IntegerField(label="Pause after this many pages", min_value=1, max_value=10**9, required=False)
    everything = forms.BooleanField(label="Read every page again", required=False)
