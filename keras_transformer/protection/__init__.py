"""What must survive translation: find it, stand in for it, and put it back, inside the graph."""

from keras_transformer.protection import binding, capitals, stand_ins
from keras_transformer.protection.checks import TEXT_CHECKS, TextChecks, Verdict
from keras_transformer.protection.demands import (
    FEW_DEMANDS,
    Demands,
    can_be_written,
    lacks_a_term,
    within_limits,
)
from keras_transformer.protection.finding import Finder, Request, Segments
from keras_transformer.protection.glossary import Glossary, GlossarySource, as_glossary
from keras_transformer.protection.joining import rejoined
from keras_transformer.protection.markup import escaped
from keras_transformer.protection.placeholders import check_pattern
from keras_transformer.protection.spans import Kind, Spans
from keras_transformer.protection.stand_ins import StandIns
from keras_transformer.protection.tags import Tags, with_tags
from keras_transformer.protection.terms import Terms
