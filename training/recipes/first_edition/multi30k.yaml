# As in version 0.1, for the runs that it began. Never change it.
tokenizer: {vocab_size: 4000}
model: {preset: tiny, dropout: 0.2}
training:
  max_epochs: 12
  tokens_per_update: 3000
  optimizer: muon
  weight_decay: 0.05
  warmup_steps: 400
  peak_rate: 0.007
  moving_average: 0.995
translation: {length_penalty: 1.0, extra_length: 20}
