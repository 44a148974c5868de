# What `keras-transformer demo` trains, on the synthetic corpus that it writes.
size_to_corpus: false
data:
  source_lang: en
  target_lang: de
  train: {source: train.en, target: train.de}
  valid: {source: valid.en, target: valid.de}
tokenizer:
  vocab_size: 600
model: {preset: tiny, num_layers: 2, d_model: 64, d_ff: 128, dropout: 0.05}
training:
  max_steps: 300
  tokens_per_update: 800
  warmup_steps: 100
  peak_rate: 0.005
  moving_average: 0.99
  validate_every: 100
