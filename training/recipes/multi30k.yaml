# English-German image descriptions (Elliott, Frank, Sima'an and Specia, 2016), quick on a CPU.
# The data derives from Flickr30K, whose terms speak of non-commercial research and education.
size_to_corpus: false
data:
  source_lang: en
  target_lang: de
  train: {source: train.en.gz, target: train.de.gz}
  valid: {source: val.en.gz, target: val.de.gz}
  download:
    name: multi30k
    url: https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/
    sha256:
      test_2016_flickr.de.gz: 9204244e408ccb38d2a55cfcd344df15005fc42a07a6e55ca6c52b6ababb8cc8
      test_2016_flickr.en.gz: 611d361c6334bc7246101d48097c13cf5c4413c5befc793cc629934359d532d9
      train.de.gz: 726e39b2fa9eb9ffb6dc763fb35a179f80fae06ffc5d28b6ace5faa883de28a6
      train.en.gz: d79cfa999dd4c51d2cb42499b6796d5a882c3a8a961923c25a898c90f8bbd56f
      val.de.gz: f0cba2f995189cf5770f29a8a9a537a3ad3f51657ad873405082ff6863a5e75a
      val.en.gz: 14f7d25ddd868909a9213e361768460edcacdd6ab9d1e77b92560dc10c10dc28
tokenizer:
  vocab_size: 8000
model:
  preset: tiny
  dropout: 0.1  # So short a run has no time to overfit.
  norm_first: true
  position_scheme: rotary
  gated: true
  activation: silu
training:
  max_epochs: 10
  tokens_per_update: 3000
  optimizer: muon
  weight_decay: 0.1
  warmup_steps: 400
  peak_rate: 0.007
  cooldown_after: 966  # 6 epochs.
  moving_average: 0.995
translation:
  length_penalty: 1.0
  extra_length: 20  # Captions need no more, and a nearer limit lets the search stop sooner.
