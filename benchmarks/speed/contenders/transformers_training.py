"""A published model in transformers, fine-tuned by a plain loop on length-sorted batches."""

import itertools

import torch
import transformers

from benchmarks.speed.corpus import sorted_batches
from benchmarks.speed.rows import ADAM_BETAS, ADAM_EPSILON, LABEL_SMOOTHING, Job
from benchmarks.speed.workers import Clock


def train(job: Job, clock: Clock) -> None:
    torch.set_flush_denormal(True)  # As TensorFlow does.
    torch.set_num_threads(job.threads)
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(job.row.model).train()
    batches = [[torch.from_numpy(ids).long() for ids in batch] for batch in sorted_batches(job)]
    for _, target, _ in batches:
        target[:, 0] = model.config.decoder_start_token_id
    optimizer = torch.optim.Adam(model.parameters(), 1e-5, ADAM_BETAS, ADAM_EPSILON, fused=True)
    loss = torch.nn.CrossEntropyLoss(ignore_index=0, label_smoothing=LABEL_SMOOTHING)
    for source, target, labels in itertools.cycle(batches):
        optimizer.zero_grad()
        logits = model(source, source != 0, decoder_input_ids=target, use_cache=False).logits
        loss(logits.flatten(0, 1), labels.flatten()).backward()
        optimizer.step()
        clock.tick(int(labels.count_nonzero()))
