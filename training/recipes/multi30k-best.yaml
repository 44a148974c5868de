# `multi30k` for hours instead of minutes. The data's terms are in that recipe.
recipe: multi30k
training:
  max_epochs: 58
  consistency: 1.0
  consistency_after: 5874  # 33 epochs, by when the validation loss has almost stopped falling.
  cooldown_after: 8544  # 48 epochs.
  tokens_per_pass: 8192  # Both copies of a batch at once.
translation:
  beam_size: 5
  length_penalty: 1.3
