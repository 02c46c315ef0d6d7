from dataclasses import replace

from models_app.ml.catalogue import common
from models_app.ml.catalogue.gren import ANNOTATED, AUTOMATIC, WHOLE_MODEL
from models_app.ml.options import Option, Preset, Recipe

FAMILY = "Everyday"
PELICON_ENCODER = {"batch_size": 32, "learning_rate": 2e-5, "freeze_words": False}

RECIPES = (
    Recipe(
        "embedding",
        "Embeddings",
        FAMILY,
        "A light head on a frozen multilingual encoder. Each post is embedded once, so retraining takes seconds.",
        "embedding:Embedding",
        options=(
            common.ENCODER,
            common.MAX_LENGTH,
            Option(
                "prevalence",
                "Expected share",
                0.0,
                "Of positives in a target domain with no labels. 0: estimate it.",
                maximum=0.99,
            ),
        ),
        needs=frozenset({"download", "unlabelled"}),
        cheap=True,
        tunes_itself=True,
        accepts_base=True,
    ),
    Recipe(
        "ngram",
        "N-grams",
        FAMILY,
        "TF-IDF of word and character n-grams with a linear model. Trains in seconds and needs no download.",
        "ngram:Ngram",
        options=(
            Option("features", "Features", "both", choices=("both", "word", "char")),
            Option("learner", "Learner", "logistic", choices=("logistic", "svm")),
            common.GRID,
            common.BALANCED,
        ),
        presets=tuple(
            Preset(
                f"pelicon-{short}-{features}",
                f"Pelicon's {short}-{features}",
                {"features": features, "learner": learner, **common.PELICON_LINEAR},
            )
            for short, learner in (("svm", "svm"), ("lr", "logistic"))
            for features in ("word", "char")
        ),
        cheap=True,
    ),
    Recipe(
        "finetune",
        "Fine-tuned encoder",
        FAMILY,
        "Trains a whole Hugging Face encoder. The strongest with many labels; slow without a GPU.",
        "transformer:Finetune",
        options=(common.ENCODER, common.MAX_LENGTH, *common.FINE_TUNING, common.FREEZE_WORDS),
        presets=(
            Preset("pelicon", "Pelicon's encoder", PELICON_ENCODER),
            Preset("gren-annotated", "Gren's, for human labels", ANNOTATED | WHOLE_MODEL),
            Preset("gren-automatic", "Gren's, for machine labels", AUTOMATIC | WHOLE_MODEL),
        ),
        needs=frozenset({"download"}),
        accepts_base=True,
        provides_base=True,
    ),
    Recipe(
        "student",
        "Small student",
        FAMILY,
        "A linear model that imitates another run and scores thousands of posts a second. For whole forums.",
        "student:Student",
        options=(
            Option("posts", "Posts", 25_000, "Unlabelled posts for the teacher to score. More is better.", minimum=50),
            replace(
                common.ENCODER, title="Word vectors", help="Empty: n-grams alone, with no download.", required=False
            ),
        ),
        needs=frozenset({"download", "unlabelled", "teacher"}),
        uses_labels=False,
    ),
)
