"""What recipes on a pretrained model share: where the model comes from, and where a run keeps it."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from annotation.core.errors import UserError
from models_app.ml.data import TrainingData
from models_app.ml.embedder import Embedder
from models_app.ml.estimator import Estimator
from models_app.ml.sources import identity
from models_app.ml.storage import link_tree

MODEL_FOLDER = "model"


class OnPretrained(Estimator):
    """`source` names the model in use: the option, a base run's weights, or this run's own once it is saved."""

    source: str
    identity_: str

    def _choose_source(self, data: TrainingData) -> None:
        self.source = self.options["model"]
        if data.base is not None:
            if not (data.base / MODEL_FOLDER).is_dir():
                raise UserError("The base run has no encoder of its own. Choose an adapted or fine-tuned run.")
            self.source = str(data.base / MODEL_FOLDER)
        self.identity_ = identity(self.source)

    def _save_parts(self, folder: Path) -> None:
        # A run keeps its own link to another run's weights, so that deleting that run does not break this one.
        if self.source != self.options["model"]:
            link_tree(Path(self.source), folder / MODEL_FOLDER)

    def _restore_parts(self, folder: Path) -> None:
        own = folder / MODEL_FOLDER
        self.source = str(own) if own.is_dir() else self.options["model"]
        if not own.is_dir() and identity(self.source) != self.identity_:
            raise UserError(f"The model in {self.source} has been moved or changed since this run was trained on it.")


class OnEmbeddings(OnPretrained):
    @cached_property
    def embedder(self) -> Embedder:
        return Embedder(self.source, self.options["max_length"])

    def count_truncated(self, texts: Sequence[str]) -> int:
        return self.embedder.count_truncated(texts, self.context)
