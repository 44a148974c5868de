"""What a run must know of dropout: where its seeds are, and how many masks a row gets."""

import keras


def dropout_states(model: keras.Model) -> list[keras.Variable]:
    """The (seed, counter) of each dropout."""
    return [v for v in model.non_trainable_variables if v.name == "seed_generator_state"]


def copies(consistency: float) -> int:
    """How many times an update runs each row."""
    return 2 if consistency else 1
