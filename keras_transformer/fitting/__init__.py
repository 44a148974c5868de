"""What `compile` and `fit` take: a loss, metrics, a schedule, an optimizer and the step."""

from keras_transformer.fitting.dropout import copies, dropout_states
from keras_transformer.fitting.losses import TokenCrossentropy
from keras_transformer.fitting.metrics import Perplexity, TokenAccuracy
from keras_transformer.fitting.muon import Muon
from keras_transformer.fitting.schedule import WarmupSchedule
from keras_transformer.fitting.token_model import TokenModel
