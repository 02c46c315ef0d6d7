from tests.ml_support import tiny_encoder

__all__ = ["tiny_encoder"]
