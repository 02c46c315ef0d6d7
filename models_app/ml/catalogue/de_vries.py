"""de Vries 2024."""

from dataclasses import replace

from models_app.ml.catalogue import common
from models_app.ml.options import Option, Preset, Recipe

FAMILY = "de Vries"
STAGE_RECIPES = ("embedding", "ngram", "finetune", "bert_cnn")

RECIPES = (
    Recipe(
        "bert_cnn",
        "BERT-CNN",
        FAMILY,
        "Convolutions of width 2, 3 and 4 over a frozen encoder's tokens, with ReLU, max-pooling and dropout.",
        "bert_cnn:BertCnn",
        options=(
            common.BERT,
            replace(common.MAX_LENGTH, default=100),
            Option("filters", "Filters of each width", 64, minimum=1, maximum=2048),
            replace(common.EPOCHS, default=10),
            replace(common.BATCH_SIZE, default=32),
            replace(common.LEARNING_RATE, default=1e-3),
            replace(common.DROPOUT, default=0.5),
        ),
        presets=(Preset("de-vries", "de Vries's settings", {"max_length": 100, "epochs": 10, "learning_rate": 1e-3}),),
        needs=frozenset({"download"}),
        accepts_base=True,
    ),
    Recipe(
        "cascade",
        "Cascade",
        FAMILY,
        "One model finds hate, and a second classifies the target of what it found.",
        "cascade:Cascade",
        options=(
            Option("finder", "First stage", "embedding", choices=STAGE_RECIPES),
            Option("classifier", "Second stage", "embedding", choices=STAGE_RECIPES),
            Option("model", "Model", "", "The encoder of both stages. Empty: each recipe's own default."),
        ),
        presets=(Preset("de-vries", "de Vries's stages", {"finder": "finetune", "classifier": "bert_cnn"}),),
        needs=frozenset({"download", "unlabelled", "gate"}),
        steps=("Find hate", "Classify its target"),
    ),
    Recipe(
        "wordlist",
        "Word list",
        FAMILY,
        "Flags posts that contain a term from your own list. Learns nothing.",
        "wordlist:Wordlist",
        options=(
            Option(
                "words",
                "Word list",
                "",
                "One word or phrase a line; * at either end matches any letters. For a field with more than two "
                "options, write 'term, option'.",
                multiline=True,
                required=True,
            ),
            Option("otherwise", "Option for posts with no term", "", "Empty: the field's first option."),
        ),
        needs=frozenset({"unlabelled"}),
        uses_labels=False,
    ),
    Recipe(
        "pretrained",
        "Ready-made classifier",
        FAMILY,
        "Any Hugging Face text classifier as it is, with its labels mapped to the field.",
        "transformer:ReadyMade",
        options=(
            replace(common.ENCODER, default=""),
            Option("labels", "Label mapping", "", "As in 'LABEL_0=0, LABEL_1=1'. Labels named like options need none."),
            common.MAX_LENGTH,
        ),
        needs=frozenset({"download"}),
        uses_labels=False,
    ),
)
