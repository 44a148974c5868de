"""CTranslate2 on the same weights, from text to text."""

import itertools
import math

import ctranslate2
import sentencepiece

from benchmarks.speed.rows import BEAM_SIZE, Job
from benchmarks.speed.workers import Clock


def decode(job: Job, clock: Clock, *, compute_type: str, sharing: str) -> None:
    """`sharing` says what each thread takes of a request that is sorted by length.

    That is a part of every "op", the next of some "sorted parts", or an "even split".
    Or "one thread" takes all.
    """
    source, target = (
        sentencepiece.SentencePieceProcessor(job.subword_model(side), num_threads=1)
        for side in ("source", "target")
    )
    engine = ctranslate2.Translator(
        str(job.folder / f"ctranslate2-{compute_type}"),
        compute_type=compute_type,
        inter_threads=1 if sharing in ("op", "one thread") else job.threads,
        intra_threads=job.threads if sharing == "op" else 1,
    )
    for request in itertools.cycle(job.requests()):
        pieces = source.encode([job.source_prefix + line for line in request], out_type=str)
        shares = _shares(pieces, sharing, job.threads)
        running = [
            engine.translate_batch(
                [pieces[row] for row in rows],
                beam_size=BEAM_SIZE,
                max_decoding_length=len(pieces[rows[0]]) + job.extra_length,
                asynchronous=True,
            )
            for rows in shares
        ]
        results = dict(zip(itertools.chain(*shares), itertools.chain(*running), strict=True))
        best = [results[row].result().hypotheses[0] for row in range(len(request))]
        clock.tick(list(map(target.decode, best)))


def _shares(pieces: list[list[str]], sharing: str, threads: int) -> list[list[int]]:
    rows = sorted(range(len(pieces)), key=lambda row: -len(pieces[row]))
    if sharing == "even split":
        return [rows[first::threads] for first in range(min(threads, len(rows)))]
    size = len(rows) if sharing == "op" else math.ceil(len(rows) / (2 * threads))
    return [rows[start : start + size] for start in range(0, len(rows), size)]
