"""Scores pretrained translators on a WMT news set, line by line.

    python -m benchmarks.wmt SYSTEM [SYSTEM ...] --data-dir DIR --set newstest2014.en-de --out DIR

A system is an export or a run, or `ctranslate2:NAME`: that engine in float32, on a T5 of the
Hugging Face Hub that its own converter has read. Translations are kept in --out, so a benchmark
that was stopped goes on. It needs sacremoses, and for `ctranslate2:` transformers.
"""

import argparse
import gzip
import re
from collections.abc import Callable
from pathlib import Path

import sacremoses
from sacrebleu.metrics import BLEU, CHRF

Translate = Callable[[list[str]], list[str]]

LINES_AT_ONCE = 1001


def ours(path: str) -> Translate:
    from keras_transformer import Translator

    translator = Translator.load(path)
    return lambda lines: translator.translate(lines, split=False)


def ctranslate2_on(name: str, language: str, folder: Path) -> Translate:
    import ctranslate2
    import transformers

    if not folder.exists():
        ctranslate2.converters.TransformersConverter(name).convert(str(folder))
    engine = ctranslate2.Translator(
        str(folder), compute_type="float32", inter_threads=2, intra_threads=1
    )
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    tasks = transformers.AutoConfig.from_pretrained(name).task_specific_params
    prefix = tasks[f"translation_en_to_{language}"]["prefix"]

    def translate(lines: list[str]) -> list[str]:
        sources = [tokenizer.convert_ids_to_tokens(tokenizer.encode(prefix + s)) for s in lines]
        results = engine.translate_batch(sources, beam_size=4, max_batch_size=16)
        ids = [tokenizer.convert_tokens_to_ids(result.hypotheses[0]) for result in results]
        return tokenizer.batch_decode(ids, skip_special_tokens=True)

    return translate


def translations(load: Callable[[], Translate], sources: list[str], kept: Path) -> list[str]:
    done = kept.read_text("utf-8").split("\n")[:-1] if kept.exists() else []
    if len(done) < len(sources):
        translate = load()
        for start in range(len(done), len(sources), LINES_AT_ONCE):
            done += translate(sources[start : start + LINES_AT_ONCE])
            kept.write_text("".join(f"{line}\n" for line in done), "utf-8")
    return done[: len(sources)]


def papers_bleu(outputs: list[str], references: list[str], language: str) -> float:
    """As Tensor2Tensor's get_ende_bleu.sh: Moses' tokens, plain quotes, and compounds split."""
    tokenizer = sacremoses.MosesTokenizer(language)

    def tokenised(line: str) -> str:
        tokens = tokenizer.tokenize(re.sub("[„“”]", '"', line), return_str=True)
        return re.sub(r"(\S)-(\S)", r"\1 ##AT##-##AT## \2", tokens)

    bleu = BLEU(tokenize="none", force=True)
    return bleu.corpus_score([*map(tokenised, outputs)], [[*map(tokenised, references)]]).score


def read(path: Path) -> list[str]:
    return gzip.decompress(path.read_bytes()).decode().split("\n")[:-1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("systems", nargs="+", metavar="SYSTEM")
    parser.add_argument("--data-dir", type=Path, required=True, help="holds SET.LANGUAGE.gz")
    parser.add_argument("--set", required=True, help="such as newstest2014.en-de")
    parser.add_argument("--out", type=Path, required=True, help="keeps the translations")
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    language = arguments.set.rpartition("-")[2]
    sources, references = (
        read(arguments.data_dir / f"{arguments.set}.{side}.gz") for side in ("en", language)
    )
    for system in arguments.systems:
        own = arguments.out / re.sub(r"\W+", "-", system).strip("-")

        def load(system: str = system, own: Path = own) -> Translate:
            name = system.removeprefix("ctranslate2:")
            return ours(system) if name == system else ctranslate2_on(name, language, own)

        outputs = translations(load, sources, Path(f"{own}.{arguments.set}.txt"))
        print(system)
        for metric in (BLEU(), CHRF()):
            print(f"  {metric.corpus_score(outputs, [references])}  {metric.get_signature()}")
        print(f"  The paper's BLEU {papers_bleu(outputs, references, language):.2f}")


if __name__ == "__main__":
    main()
