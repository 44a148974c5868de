"""What tells a wrong translation from its source and its text alone, inside the graph."""

from keras_transformer.protection.checks.verdict import TEXT_CHECKS, TextChecks, Verdict
