from collections.abc import Sequence
from functools import cached_property

import numpy as np
import torch

from annotation.core.chunks import chunked
from models_app.ml.calibration import Calibration
from models_app.ml.data import TrainingData
from models_app.ml.neural.cnn import ConvolutionHead
from models_app.ml.neural.scoring import Encoder, shared_encoder
from models_app.ml.neural.training import Schedule
from models_app.ml.recipes.pretrained_base import OnPretrained


class BertCnn(OnPretrained):
    """The encoder reads each training post once; only the convolutions are trained."""

    weights_: dict[str, np.ndarray]
    calibration_: Calibration

    @cached_property
    def encoder(self) -> Encoder:
        return shared_encoder(self.source, self.identity_, self.options["max_length"], (1.0,))

    @cached_property
    def head(self) -> ConvolutionHead:
        head = self._new_head()
        head.load_state_dict({name: torch.from_numpy(value) for name, value in self.weights_.items()})
        return head

    def _new_head(self) -> ConvolutionHead:
        return ConvolutionHead(self.encoder.model.config.hidden_size, len(self.classes_), self.options)

    def _fit(self, data: TrainingData) -> None:
        self._choose_source(data)
        states: list[np.ndarray] = []
        for texts in chunked(data.train.texts, 256):
            self.context.reporter.progress(len(states), len(data.train), "Encoding posts")
            states += self._states(texts)
        torch.manual_seed(self.context.seed)
        head = self._new_head()
        head.learn(states, data.train.targets(len(data.classes)), Schedule.of(self.options, decay=False), self.context)
        self.weights_ = {name: value.cpu().numpy() for name, value in head.state_dict().items()}
        self.calibration_ = Calibration.fit(head.logits(self._states(data.validation.texts)), data.validation.labels)

    def _states(self, texts: Sequence[str]) -> list[np.ndarray]:
        return self.encoder.token_states(self.encoder.tokenizer.encode(texts)[0])

    def _predict_proba(self, texts: list[str], domains: list[str]) -> np.ndarray:
        return self.calibration_(self.head.logits(self._states(texts)))

    def count_truncated(self, texts: Sequence[str]) -> int:
        return self.encoder.tokenizer.count_truncated(texts)
