# The paper's big model on WMT 2014 English-French.
recipe: wmt14-en-de-big
data:
  target_lang: fr
  train: {tfds: wmt14_translate/fr-en}
tokenizer:
  vocab_size: 32000
model:
  dropout: 0.1
