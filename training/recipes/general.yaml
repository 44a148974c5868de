# For your own corpus, and what `train` uses when it is given no recipe.
# Whatever you do not set is chosen by the number of pairs: docs/training.md has the table.
