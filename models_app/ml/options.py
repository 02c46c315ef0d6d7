"""How a recipe describes itself. Nothing here imports a numerical library, so web processes can list recipes."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from annotation.core.errors import UserError

Need = Literal[
    "download",  # fetches a model from the Hugging Face hub, unless given a folder
    "unlabelled",  # reads TrainingData.unlabelled
    "target_domain",  # TrainingData.target_domain is required
    "teacher",  # TrainingData.base is required: any trained run on the same field
    "gate",  # class 0 must stand for "the field was not asked", as for the target of a harmless post
]

_TRUTH = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}


@dataclass(frozen=True)
class Option:
    name: str
    title: str
    default: int | float | bool | str  # its type is the option's type
    help: str = ""
    choices: tuple[str, ...] = ()
    minimum: float = 0
    maximum: float = math.inf
    multiline: bool = False
    required: bool = False

    def parse(self, value: Any) -> Any:
        """The value in the option's type, from a form, a command line or JSON."""
        text = str(value).strip()
        if isinstance(self.default, bool):
            if text.lower() not in _TRUTH:
                raise UserError(f"{self.name} must be yes or no, not {text!r}.")
            return _TRUTH[text.lower()]
        if not isinstance(self.default, str):
            return self._parse_number(text, type(self.default))
        if self.choices and text not in self.choices:
            raise UserError(f"{self.name} must be one of {', '.join(self.choices)}, not {text!r}.")
        if self.required and not text:
            raise UserError(f"This recipe needs the option {self.name} ({self.title.lower()}).")
        return text

    def _parse_number(self, text: str, kind: type) -> float:
        try:
            number = kind(text)
        except ValueError:
            raise UserError(f"{self.name} must be a {'whole ' if kind is int else ''}number, not {text!r}.") from None
        if not (self.minimum <= number <= self.maximum and math.isfinite(number)):
            limit = f"at least {self.minimum}" if self.maximum == math.inf else f"{self.minimum} to {self.maximum}"
            raise UserError(f"{self.name} must be {limit}, not {text}.")
        return number


@dataclass(frozen=True)
class Preset:
    name: str
    title: str
    options: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Recipe:
    name: str
    title: str
    family: str  # a heading to list it under
    description: str
    estimator: str  # "module:Class" under models_app.ml.recipes
    options: tuple[Option, ...] = ()
    presets: tuple[Preset, ...] = ()
    needs: frozenset[Need] = frozenset()
    steps: tuple[str, ...] = ()  # a pipeline's steps, in order
    uses_labels: bool = True  # False: it learns from no human label, so `train` may be empty
    classifies: bool = True  # False: the run is only a base model and scores nothing
    cheap: bool = False  # refits in seconds, so out-of-fold predictions are affordable
    tunes_itself: bool = False  # chooses its settings and threshold by inner folds, so it can do without validation
    accepts_base: bool = False  # TrainingData.base, a run with `provides_base`, replaces the option `model`
    provides_base: bool = False  # its folder holds `model/`, which loads in plain transformers

    def resolve(self, given: Mapping[str, Any] | None = None, preset: str | None = None) -> dict[str, Any]:
        """Every option's checked value: the given one, else the preset's, else the default."""
        values = {option.name: option.default for option in self.options}
        if unknown := sorted(set(given or {}) - set(values)):
            known = ", ".join(values) or "none"
            raise UserError(f"The recipe {self.name} has no option {unknown[0]}. Its options: {known}.")
        values.update(self._preset(preset).options if preset else {})
        values.update(given or {})
        return {option.name: option.parse(values[option.name]) for option in self.options}

    def _preset(self, name: str) -> Preset:
        for preset in self.presets:
            if preset.name == name:
                return preset
        known = ", ".join(preset.name for preset in self.presets) or "none"
        raise UserError(f"The recipe {self.name} has no preset {name}. Its presets: {known}.")
