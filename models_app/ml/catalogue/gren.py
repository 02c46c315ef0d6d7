"""Gren 2023. The presets hold the settings of its Appendix B; the defaults are scaled to a processor."""

from dataclasses import replace
from typing import Any

from models_app.ml.catalogue import common
from models_app.ml.options import Option, Preset, Recipe

FAMILY = "Gren"
WHOLE_MODEL: dict[str, Any] = {"max_length": 512, "freeze_words": False}
ANNOTATED = {"learning_rate": 1e-5, "dropout": 0.2, "weight_decay": 0.0005, "warmup": 0, "best_epoch": False}
AUTOMATIC = {"learning_rate": 5e-5, "dropout": 0.1, "weight_decay": 0.001, "warmup": 0, "best_epoch": False}
ADAPTATION = {"posts": 110_000, "epochs": 15}

ADAPTING = (
    Option("posts", "Posts", 5000, "Unlabelled posts; an eleventh of them measures the result.", minimum=20),
    replace(common.EPOCHS, default=1),
    replace(common.BATCH_SIZE, default=12),
    replace(common.LEARNING_RATE, default=5e-5),
    Option("masking", "Masked share", 0.15, minimum=0.01, maximum=0.9),
)
MACHINE_POSTS = Option("machine_posts", "Machine-labelled posts", 25_000, minimum=20)

ADAPT_STEP = "Adapt the language model"
NEW_SVM_STEP = "(a, b) Train a new SVM on that model's labels for the new domain"
HUMAN_STEPS = (ADAPT_STEP, "Fine-tune on human labels")
MACHINE_STEPS = (ADAPT_STEP, "Train the SVM on human labels", "Fine-tune on the SVM's labels")


def _pipeline(name: str, title: str, description: str, steps: tuple[str, ...]) -> Recipe:
    automatic, transfer = MACHINE_STEPS[-1] in steps, "transfer" in name
    adapting = [replace(o, name=f"adapt_{o.name}", title=f"Adaptation: {o.title.lower()}") for o in ADAPTING]
    options = (common.BERT, common.MAX_LENGTH, *adapting, *common.FINE_TUNING, common.FREEZE_WORDS)
    paper = {f"adapt_{key}": value for key, value in ADAPTATION.items()} | (AUTOMATIC if automatic else ANNOTATED)
    return Recipe(
        name,
        title,
        FAMILY,
        description,
        "gren:" + name.removeprefix("gren_").title().replace("_", ""),
        options=(*options, MACHINE_POSTS) if automatic else options,
        presets=(Preset("gren", "Gren's settings", paper | WHOLE_MODEL),),
        needs=frozenset({"download", "unlabelled", "target_domain"} if transfer else {"download", "unlabelled"}),
        steps=steps,
        provides_base=steps[-1] != NEW_SVM_STEP,
    )


RECIPES = (
    Recipe(
        "wordpiece_svm",
        "Word-piece SVM",
        FAMILY,
        "An SVM on n-grams of an encoder's word pieces, with a table of the most predictive ones.",
        "wordpiece:WordpieceSvm",
        options=(
            common.BERT,
            Option("longest", "Longest n-gram", 6, minimum=1, maximum=10),
            common.GRID,
            common.BALANCED,
        ),
        presets=(Preset("gren", "Gren's 1–6-grams", {"longest": 6}),),
        cheap=True,
        needs=frozenset({"download"}),
    ),
    Recipe(
        "adapt",
        "Domain adaptation",
        FAMILY,
        "Teaches an encoder a forum's language from unlabelled posts. The result is a base for other runs.",
        "transformer:Adapt",
        options=(common.BERT, common.MAX_LENGTH, *ADAPTING, common.FREEZE_WORDS),
        presets=(Preset("gren", "Gren's settings", ADAPTATION | WHOLE_MODEL),),
        needs=frozenset({"download", "unlabelled"}),
        uses_labels=False,
        classifies=False,
        accepts_base=True,
        provides_base=True,
    ),
    _pipeline("gren_baseline", "Annotated baseline", "Adaptation, then a classifier on human labels.", HUMAN_STEPS),
    _pipeline(
        "gren_automatic",
        "Automatic pipeline",
        "An SVM labels many unlabelled posts, and the adapted encoder trains on those.",
        MACHINE_STEPS,
    ),
    _pipeline(
        "gren_transfer_baseline",
        "Baseline, transferred",
        "The annotated baseline, adapted again to a new domain with its trained head kept.",
        (*HUMAN_STEPS, "Adapt to the new domain, keeping the head"),
    ),
    _pipeline(
        "gren_transfer_svm",
        "SVM, transferred",
        "The new domain's SVM, trained on the automatic model's predictions: steps (a) and (b) alone.",
        (*MACHINE_STEPS, NEW_SVM_STEP),
    ),
    _pipeline(
        "gren_transfer_automatic",
        "Automatic pipeline, transferred",
        "The automatic model's predictions train a new domain's SVM, whose labels train a new encoder.",
        (
            *MACHINE_STEPS,
            NEW_SVM_STEP,
            "(c) Adapt the base model to the new domain",
            "(d, e) Fine-tune on the new SVM's labels",
        ),
    ),
)
