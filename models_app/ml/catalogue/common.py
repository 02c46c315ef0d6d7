"""Options that several recipes share."""

from dataclasses import replace

from models_app.ml.options import Option

DEFAULT_ENCODER = "sentence-transformers/paraphrase-multilingual-mpnet-base-v2"
MULTILINGUAL_BERT = "google-bert/bert-base-multilingual-cased"

ENCODER = Option("model", "Model", DEFAULT_ENCODER, "A name on the Hugging Face hub, or a folder.", required=True)
BERT = replace(ENCODER, default=MULTILINGUAL_BERT)
MAX_LENGTH = Option("max_length", "Length limit", 256, "Tokens read of each post.", minimum=8, maximum=8192)
GRID = Option("grid", "Values of C", "short", "short: 1, 10. pelicon: nine from 0.1 to 500.", ("short", "pelicon"))
BALANCED = Option("balanced", "Balance the classes", True, "Weigh rare classes up while training.")
PELICON_LINEAR = {"grid": "pelicon", "balanced": False}

EPOCHS = Option("epochs", "Epochs", 3, minimum=1, maximum=1000)
BATCH_SIZE = Option("batch_size", "Batch size", 16, minimum=1, maximum=4096)
LEARNING_RATE = Option("learning_rate", "Learning rate", 3e-5, minimum=1e-8, maximum=1)
DROPOUT = Option("dropout", "Dropout", 0.1, maximum=0.9)
WEIGHT_DECAY = Option("weight_decay", "Weight decay", 0.01, maximum=1)
WARMUP = Option("warmup", "Warm-up", 0.1, "The share of steps over which the learning rate rises.", maximum=1)
BEST_EPOCH = Option("best_epoch", "Keep the best epoch", True, "Judged on the validation posts.")
FREEZE_WORDS = Option("freeze_words", "Freeze the word table", True, "Much faster with a large vocabulary.")

FREEZE_LAYERS = Option("freeze_layers", "Frozen layers", 0, "Lower layers that stay as they are: faster, less free.")
GPUS = Option("gpus", "Most GPUs", 0, "0: all that there are, up to one for every 8 posts of a batch.")
FINE_TUNING = (EPOCHS, BATCH_SIZE, LEARNING_RATE, DROPOUT, WEIGHT_DECAY, WARMUP, BEST_EPOCH, FREEZE_LAYERS, GPUS)
