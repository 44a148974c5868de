"""Messages out, translations in: updating, checking, the report. None of it is public."""

from keras_transformer.documents.journal import Journal
from keras_transformer.documents.overwriting import check_replaceable, check_writable
from keras_transformer.documents.report import (
    SAME_AS_SOURCE,
    Outcome,
    Report,
    check_report,
    write_report,
)
from keras_transformer.documents.rows import REASONS, Result
from keras_transformer.documents.translating import stated_languages, translate_document
