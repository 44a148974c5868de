"""transformers' `generate` on PyTorch, from text to text."""

import itertools

import torch
import transformers

from benchmarks.speed.rows import BEAM_SIZE, Job
from benchmarks.speed.workers import Clock


def decode(job: Job, clock: Clock, *, size: int) -> None:
    """Sorts each request by length, and takes `size` sentences at a time."""
    torch.set_num_threads(job.threads)
    tokenizer = transformers.AutoTokenizer.from_pretrained(job.row.model)
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(job.row.model)

    @torch.inference_mode()
    def translate(lines: list[str]) -> list[str]:
        prefixed = [job.source_prefix + line for line in lines]
        inputs = tokenizer(prefixed, padding=True, return_tensors="pt")
        longest = inputs["input_ids"].shape[1] + job.extra_length
        ids = model.generate(
            **inputs, num_beams=BEAM_SIZE, early_stopping=True, max_new_tokens=longest
        )
        return tokenizer.batch_decode(ids, skip_special_tokens=True)

    for request in itertools.cycle(job.requests()):
        lines = sorted(request, key=len)
        parts = (translate(lines[i : i + size]) for i in range(0, len(lines), size))
        translations = dict(zip(lines, itertools.chain(*parts), strict=True))
        clock.tick([translations[line] for line in request])
