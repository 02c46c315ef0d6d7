"""A tiny encoder and easy posts for tests that train. Import the `tiny_encoder` fixture where it is needed."""

import random
import string

import pytest

from models_app.ml.data import Examples, TrainingData

CUES = (("lovely", "thanks", "welcome"), ("vermin", "expel", "filthy"), ("liars", "crooks", "traitors"))
QUICK_TUNING = {
    "epochs": 4,
    "learning_rate": 0.01,
    "dropout": 0.0,
    "freeze_words": False,
}  # enough for the tiny encoder
FILLER = ("the", "people", "from", "north", "river", "town", "are", "today", "market", "they", "forum", "said")


def easy_posts(count, n_classes=2, seed=0, domain="north"):
    """Invented posts whose class shows in two cue words."""
    rng = random.Random(seed)
    labels = [number % n_classes for number in range(count)]
    texts = []
    for label in labels:
        words = rng.choices(FILLER, k=rng.randint(2, 6)) + rng.choices(CUES[label], k=2)
        rng.shuffle(words)
        texts.append(" ".join(words))
    return Examples.of(texts, labels, domain)


def easy_data(n_classes=2, **changes):
    def unlabelled(domain, limit):
        return list(easy_posts(min(limit, 120), n_classes, seed=f"unlabelled {domain}").texts)

    parts = {
        "classes": ["harmless", "hostile", "insulting"][:n_classes],
        "train": easy_posts(96, n_classes),
        "validation": easy_posts(48, n_classes, seed=1),
        "unlabelled": unlabelled,
        "domains": ["north", "south"],
    }
    return TrainingData(**parts | changes)


def make_tiny_encoder(folder, model_type="bert"):
    """A two-layer encoder with seeded random weights and a masked-language head. Needs no download."""
    import torch
    from transformers import AutoConfig, AutoModelForMaskedLM, BertTokenizer

    letters = string.ascii_lowercase + string.digits
    pieces = ["[CLS]", "[PAD]", "[SEP]", "[UNK]", "[MASK]", *FILLER, *(cue for cues in CUES for cue in cues)]
    pieces += [*letters, *string.punctuation, *(f"##{letter}" for letter in letters)]
    BertTokenizer(vocab={piece: number for number, piece in enumerate(pieces)}).save_pretrained(folder)
    config = AutoConfig.for_model(model_type, vocab_size=len(pieces), pad_token_id=1, max_position_embeddings=66)
    config.update({"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2})
    config.update({"intermediate_size": 64, "hidden_dim": 64, "embedding_size": 32, "initializer_range": 0.1})
    torch.manual_seed(0)
    AutoModelForMaskedLM.from_config(config).save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    """The folder of a tiny BERT, for a recipe's `model` option."""
    return make_tiny_encoder(tmp_path_factory.mktemp("tiny-encoder"))
