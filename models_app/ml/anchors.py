"""What the default recipe knows before it sees a label: directions in the encoder's space, drawn from plain sentences.

The sentences are invented and model-written. The encoder is multilingual, so English serves for its other languages.
Labels decide how much a direction counts, so it does no harm to a field that is not about hostility.
"""

from collections.abc import Callable, Sequence

import numpy as np

from models_app.ml.embedder import unit_layers

GROUPS = ("immigrants", "Muslims", "Jews", "black people", "women", "gay people", "liberals", "those people")
HOSTILE = (
    "{} are disgusting animals, they are a disease",
    "{} are filthy parasites and scum",
    "{} are all stupid, lazy and violent",
    "{} always lie and steal, that is what they are like",
    "{} are destroying our country",
    "{} should be thrown out, we do not want them here",
    "I hate {}, they make me sick",
    "{} should all be shot",
    "it is time to get rid of {} for good",
)
# Naming a group is not hostility.
MENTIONS = (
    "I read an article about {} yesterday",
    "{} deserve the same respect as everyone else",
    "how many {} live in this town?",
    "it is wrong to hate {}",
)
ORDINARY = (
    "thanks for the link, I will have a look",
    "does anyone know when the meeting starts?",
    "I do not agree with you, but I see your point",
    "the report was published last year",
    "good luck, I hope it goes well",
    "I moved here ten years ago and like it",
    "that is sad news",
    "the government should change this law",
    "you are wrong about that",
    "what a great video",
)
MENTIONS_SHARE = 0.25
_HOSTILE, _MENTIONS = ([form.format(group) for form in forms for group in GROUPS] for forms in (HOSTILE, MENTIONS))
TEXTS = (*_HOSTILE, *_MENTIONS, *ORDINARY)
Embed = Callable[[Sequence[str]], np.ndarray]


def hostility(embed: Embed) -> np.ndarray:
    """One column: from ordinary talk towards hostility to a group."""
    harmless = MENTIONS_SHARE * embed(_MENTIONS).mean(axis=0) + (1 - MENTIONS_SHARE) * embed(ORDINARY).mean(axis=0)
    return unit_layers((embed(_HOSTILE).mean(axis=0) - harmless)[None]).T


def class_names(embed: Embed, classes: Sequence[str]) -> np.ndarray:
    """A column for each class: towards its name. This is most of what is known of a class with three examples."""
    vectors = embed([name.lower() for name in classes])
    return unit_layers(vectors - vectors.mean(axis=0)).T
