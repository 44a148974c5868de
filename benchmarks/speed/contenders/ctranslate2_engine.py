"""CTranslate2 on the same weights, from text to text."""

import itertools
import math

import ctranslate2
import sentencepiece

from benchmarks.speed.rows import BEAM_SIZE, Job
from benchmarks.speed.workers import Clock


def decode(job: Job, clock: Clock, *, compute_type: str, split: bool) -> None:
    """With `split`, each thread takes its own part of a request, sorted by length."""
    source, target = (
        sentencepiece.SentencePieceProcessor(job.subword_model(side), num_threads=1)
        for side in ("source", "target")
    )
    engine = ctranslate2.Translator(
        str(job.folder / f"ctranslate2-{compute_type}"),
        compute_type=compute_type,
        inter_threads=job.threads if split else 1,
        intra_threads=1 if split else job.threads,
    )
    for request in itertools.cycle(job.requests()):
        pieces = source.encode([job.source_prefix + line for line in request], out_type=str)
        results = engine.translate_batch(
            pieces,
            beam_size=BEAM_SIZE,
            max_batch_size=math.ceil(len(request) / job.threads) if split else 0,
            max_decoding_length=max(map(len, pieces)) + job.extra_length,
        )
        clock.tick([target.decode(result.hypotheses[0]) for result in results])
