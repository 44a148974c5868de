# The paper's base model on WMT 2014 English-German, validated on newstest2013.
size_to_corpus: false
data:
  source_lang: en
  target_lang: de
  train: {tfds: wmt14_translate/de-en}
tokenizer:
  vocab_size: 37000
model:
  preset: base
training:
  max_steps: 100000
  tokens_per_update: 25000
  warmup_steps: 4000
  label_smoothing: 0.1
  validate_every: 3000
  checkpoint_every: 1500  # The paper's 10 minutes, at its 0.4 s a step.
  average_last: 5
translation:
  beam_size: 4
  length_penalty: 0.6
  extra_length: 50
