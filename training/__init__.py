"""From a corpus to a trained model, in a Keras script or by a configuration."""

from keras_transformer.training.batches import Batches, make_dataset

__all__ = ["Batches", "make_dataset"]
