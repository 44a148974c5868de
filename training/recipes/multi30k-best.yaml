# `multi30k` for longer, with more against overfitting. The data's terms are in that recipe.
recipe: multi30k
tokenizer:
  vocab_size: 4000  # With subword dropout, an epoch is then 196 updates.
model:
  dropout: 0.2
training:
  max_epochs: 34
  subword_dropout: 0.03
  consistency: 1.5
  consistency_after: 3920  # 20 epochs, by when the validation loss falls slowly.
  cooldown_after: 4900  # 25 epochs.
  tokens_per_pass: 8192  # Both copies of a batch at once.
  validate_every: 392
translation:
  beam_size: 5
  length_penalty: 2.0  # The consistency loss leaves translations short.
