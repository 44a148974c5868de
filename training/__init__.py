"""From a corpus to a trained model, in a Keras script or by a configuration."""

from keras_transformer.training.callbacks.averaging import MovingAverage, average_checkpoints
from keras_transformer.training.callbacks.bleu import BleuCallback
from keras_transformer.training.config import TrainingConfig
from keras_transformer.training.data.batches import Batches, make_dataset
from keras_transformer.training.data.grammar import synthetic_pairs
from keras_transformer.training.data.tfds import TfdsCorpus
from keras_transformer.training.recipes import load_config
from keras_transformer.training.run import average_run, train
from keras_transformer.training.state.resuming import TrainingInterrupted, resumable_fit
from keras_transformer.training.strategies import default_strategy, is_chief

__all__ = [
    "Batches",
    "BleuCallback",
    "MovingAverage",
    "TfdsCorpus",
    "TrainingConfig",
    "TrainingInterrupted",
    "average_checkpoints",
    "average_run",
    "default_strategy",
    "is_chief",
    "load_config",
    "make_dataset",
    "resumable_fit",
    "synthetic_pairs",
    "train",
]
