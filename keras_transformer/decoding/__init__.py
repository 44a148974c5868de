"""Decoding for any model that can take one step. It knows a step function, not a model."""

from keras_transformer.decoding import arguments
from keras_transformer.decoding.bans import Bans
from keras_transformer.decoding.beam_search import beam_search
from keras_transformer.decoding.branching import seldom
from keras_transformer.decoding.loop import Hypotheses, SharedCache, Step
from keras_transformer.decoding.phrases import Phrases
from keras_transformer.decoding.restraints import Restraints
from keras_transformer.decoding.rules import Confined, TokenRules
from keras_transformer.decoding.sampling import sample
from keras_transformer.decoding.scoring import log_probability_of, score_labels

__all__ = ["Hypotheses", "Phrases", "SharedCache", "TokenRules", "beam_search", "sample"]
