"""Part-of-speech tags from any token-classification model."""

from collections.abc import Sequence

from transformers import AutoModelForTokenClassification

from annotation.core.errors import UserError
from models_app.ml.neural.loading import Tokenizer, load_model
from models_app.ml.neural.packed import PaddedNetwork
from models_app.ml.neural.scoring import Scorer


class Tagger:
    def __init__(self, source: str, max_length: int) -> None:
        model, missing = load_model(AutoModelForTokenClassification, source)
        if missing:
            raise UserError(f"{source} is not a trained tagger. Choose a token-classification model.")
        self.scorer = Scorer(model, Tokenizer(source, max_length), "fp32")

    def tag(self, texts: Sequence[str]) -> list[str]:
        """Each text as its words' tags, split by spaces. A word takes the tag of its first piece."""
        network, names = PaddedNetwork(self.scorer.model), self.scorer.model.config.id2label
        encoded = self.scorer.tokenizer.stock(list(texts), truncation=True)
        best = self.scorer.map(encoded["input_ids"], lambda batch: network.class_logits(batch).argmax(2))
        tagged = []
        for row, tags in enumerate(best):
            words = encoded.word_ids(row)
            firsts = [place for place, word in enumerate(words) if word is not None and words.index(word) == place]
            tagged.append(" ".join(names[int(tags[place])] for place in firsts))
        return tagged
