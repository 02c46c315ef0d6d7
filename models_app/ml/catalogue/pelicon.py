"""Pelicon et al. 2021. Their TF-IDF baselines and their encoder are presets of `ngram` and `finetune`."""

from dataclasses import replace

from models_app.ml.catalogue import common
from models_app.ml.options import Option, Preset, Recipe

FAMILY = "Pelicon"
LINEAR = (common.GRID, common.BALANCED)
PAPER = (Preset("pelicon", "Pelicon's settings", common.PELICON_LINEAR),)
SEARCH_HOURS = {"symbolic": 9, "neural": 9, "neurosymbolic-lite": 4, "neurosymbolic-full": 4}

RECIPES = (
    Recipe(
        "majority",
        "Majority class",
        FAMILY,
        "Gives every post the commonest class: the floor that any model must beat.",
        "simple:Majority",
        cheap=True,
    ),
    Recipe(
        "doc2vec",
        "doc2vec and SVM",
        FAMILY,
        "Paragraph vectors learned from the training posts, with a linear SVM. Needs no download.",
        "dense:Doc2vecSvm",
        options=(
            Option("vector_size", "Vector size", 512, minimum=2, maximum=4096),
            Option("window", "Window", 5, minimum=1, maximum=100),
            Option("min_count", "Least count of a word", 2, minimum=1),
            replace(common.EPOCHS, default=32),
            *LINEAR,
        ),
        presets=PAPER,
    ),
    Recipe(
        "embedding_svm",
        "MPNet and SVM",
        FAMILY,
        "Multilingual sentence vectors with a linear SVM.",
        "dense:EmbeddingSvm",
        options=(common.ENCODER, common.MAX_LENGTH, *LINEAR),
        presets=PAPER,
        needs=frozenset({"download"}),
        cheap=True,
        accepts_base=True,
    ),
    Recipe(
        "autobot",
        "autoBOT-style search",
        FAMILY,
        "Evolves the weights of several feature spaces under a linear SVM, and reports which ones matter.",
        "autobot:Autobot",
        options=(
            Option("variant", "Variant", "symbolic", "Only the full one downloads a model.", tuple(SEARCH_HOURS)),
            Option("minutes", "Time budget in minutes", 10.0, minimum=0.001),
            Option("generations", "Most generations", 10, minimum=1),
            Option("tagger", "Part-of-speech tagger", "", "A token-classification model for the posts' language."),
            common.ENCODER,
            common.MAX_LENGTH,
            *LINEAR,
        ),
        presets=tuple(
            Preset(
                f"pelicon-{variant}",
                f"Pelicon's {variant}, {hours} hours",
                {"variant": variant, "minutes": 60 * hours, "generations": 100_000, **common.PELICON_LINEAR},
            )
            for variant, hours in SEARCH_HOURS.items()
        ),
    ),
)
