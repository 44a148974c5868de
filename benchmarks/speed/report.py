"""From laps to figures, and from figures to tables."""

import importlib.metadata
import platform
import re
from pathlib import Path
from typing import Any

from benchmarks.speed.rows import LONG_ROW, SHORT_ROW, Job
from benchmarks.speed.workers import Lap, Worker

Figures = dict[str, Any]

_PACKAGES = ("tensorflow", "keras", "keras-hub", "torch", "transformers", "ctranslate2")


def summarise_row(job: Job, workers: list[Worker]) -> Figures:
    """Each contender at its fastest setting. A ratio is our rate over theirs, int8 against int8."""
    row, contenders = job.row, {}
    for name in row.contenders:
        tried = [_summarise(job, worker) for worker in workers if worker.contender == name]
        best = max(tried, key=lambda figures: (len(figures["rounds"]), figures["rate"]))
        contenders[name] = best | {"settings_tried": {f["setting"]: f["rate"] for f in tried}}
    for name, theirs in contenders.items():
        ours = contenders.get("ours-int8" if name.endswith("-int8") else "ours")
        if ours and not name.startswith("ours"):
            ratios = [a / b for a, b in zip(ours["rounds"], theirs["rounds"], strict=True)]
            theirs["ratio"] = ours["rate"] / theirs["rate"]
            theirs["ratio_range"] = [min(ratios), max(ratios)]
    unit = "Sentences/s" if row.kind == "translate" else "Tokens/s"
    return {"title": row.title, "unit": unit, "contenders": contenders}


def summarise_all(rows: dict[str, Figures], threads: int) -> Figures:
    short, long = (rows.get(name, {}).get("contenders", {}) for name in (SHORT_ROW, LONG_ROW))
    growth = {
        name: long[name]["seconds_per_call"] / short[name]["seconds_per_call"]
        for name in long
        if name in short
    }
    installed = {package.name: package.version for package in importlib.metadata.distributions()}
    return {
        "processor": _processor(),
        "threads": threads,
        "versions": {name: installed[name] for name in _PACKAGES if name in installed},
        "rows": rows,
        "time_at_240_over_24_tokens": growth,
    }


def as_text(report: Figures) -> str:
    versions = ", ".join(f"{name} {version}" for name, version in report["versions"].items())
    lines = [f"{report['processor']}, {report['threads']} threads; {versions}"]
    for name, row in report["rows"].items():
        lines += [
            f"\n{name}: {row['title']}\n",
            f"| Contender | Fastest setting | {row['unit']} (range) | Ours ÷ it (range) "
            "| Peak MB (after imports) | First result, s |",
            "|---|---|---|---|---|---|",
            *(_table_line(*item) for item in row["contenders"].items()),
            "",
            *_remarks(row),
        ]
    for name, growth in report["time_at_240_over_24_tokens"].items():
        lines.append(f"{name}: 240 tokens take {growth:.1f} times as long as 24.")
    return "\n".join(lines)


def _summarise(job: Job, worker: Worker) -> Figures:
    work = [_work_done(job, lap, worker.contender) for lap in worker.laps]
    last = worker.laps[-1]
    figures = {
        "setting": worker.setting.name,
        "rate": sum(work) / worker.seconds(),
        "rounds": [done / lap.seconds for done, lap in zip(work, worker.laps, strict=True)],
        "seconds_per_call": worker.seconds() / len(work) / job.row.calls,
        "peak_megabytes": last.peak_megabytes,
        "imports_megabytes": last.imports_megabytes,
        "first_result_seconds": last.first_result_seconds,
    }
    if job.references:
        import sacrebleu

        texts = [text for lap in worker.laps for text in _texts(lap)][: len(job.references)]
        figures["bleu"] = sacrebleu.corpus_bleu(texts, [job.references[: len(texts)]]).score
    if worker.contender == "matmul":
        from benchmarks.speed.corpus import flops_per_target_token

        figures["gigaflops"] = figures["rate"] * flops_per_target_token(job) / 1e9
    return figures


def _work_done(job: Job, lap: Lap, contender: str) -> float:
    import sentencepiece

    if job.row.kind == "translate":  # By the sentence, so that nobody gains by writing more.
        return len(_texts(lap))
    counts = [result for result in lap.results if not isinstance(result, list)]
    if texts := _texts(lap):
        subwords = sentencepiece.SentencePieceProcessor(job.subword_model("target"))
        counts = [len(ids) for ids in subwords.encode(texts)]
    if job.row.length and sum(counts) != (expected := job.row.length * len(job.sources)):
        raise SystemExit(f"{contender} wrote {sum(counts)} tokens in a round, not {expected}.")
    return sum(counts)


def _texts(lap: Lap) -> list[str]:
    return [text for result in lap.results if isinstance(result, list) for text in result]


def _table_line(name: str, figures: Figures) -> str:
    rates, ratio = figures["rounds"], figures.get("ratio")
    cells = [
        name,
        figures["setting"],
        f"{figures['rate']:,.1f} ({min(rates):,.1f}–{max(rates):,.1f})",
        "{:.2f} ({:.2f}–{:.2f})".format(ratio, *figures["ratio_range"]) if ratio else "",
        f"{figures['peak_megabytes']:,.0f} ({figures['imports_megabytes']:,.0f})",
        f"{figures['first_result_seconds']:.1f}",
    ]
    return f"| {' | '.join(cells)} |"


def _remarks(row: Figures) -> list[str]:
    contenders = row["contenders"]
    remarks = [f"{name}: BLEU {f['bleu']:.1f}" for name, f in contenders.items() if "bleu" in f]
    if "ratio" in (matmul := contenders.get("matmul", {})):
        remarks.append(
            f"Our training reaches {matmul['ratio']:.0%} of the measured matrix-product rate, "
            f"{matmul['gigaflops']:.0f} GFLOP/s."
        )
    return remarks


def about_the_processor() -> str:
    info = Path("/proc/cpuinfo")
    return info.read_text() if info.exists() else ""


def _processor() -> str:
    names = re.findall(r"model name\s*: (.+)", about_the_processor())
    return names[0] if names else platform.processor() or platform.machine()
