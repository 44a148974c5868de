# The paper's big model on WMT 2014 English-German.
recipe: wmt14-en-de-base
model:
  preset: big
training:
  max_steps: 300000
  checkpoint_every: 600  # The paper's 10 minutes, at its 1.0 s a step.
  average_last: 20
