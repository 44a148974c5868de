"""Reading parallel text as people have it."""

from keras_transformer.common.text_files import open_file
from keras_transformer.corpus.corpus import Corpus
from keras_transformer.corpus.language_labels import matching_language
from keras_transformer.corpus.records import Record
from keras_transformer.corpus.screening import PairLimits, Screening, ScreeningReport
from keras_transformer.corpus.statistics import PairStatistics, describe_pairs
from keras_transformer.formats.lines import arriving_lines, read_lines

__all__ = ["Corpus", "PairLimits", "Screening", "read_lines"]
