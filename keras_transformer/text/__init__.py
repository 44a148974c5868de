"""Reading parallel text as people have it. The tokenizer is in `text.tokenizer`."""

from keras_transformer.text._records import Record
from keras_transformer.text.corpus import Corpus
from keras_transformer.text.lines import read_lines
from keras_transformer.text.screening import PairLimits, Screening, ScreeningReport

__all__ = ["Corpus", "PairLimits", "Record", "Screening", "ScreeningReport", "read_lines"]
