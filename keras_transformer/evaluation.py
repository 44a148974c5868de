"""BLEU, chrF and comparisons, by sacreBLEU."""

import logging
import warnings
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import langcodes
import regex
from sacrebleu.metrics import BLEU, CHRF, TER
from sacrebleu.significance import PairedTest

from keras_transformer.common.errors import InputError
from keras_transformer.common.languages import language_code
from keras_transformer.protection import GlossarySource
from keras_transformer.translator import Translator

logger = logging.getLogger(__name__)

# By script (ISO 15924). sacreBLEU has tokenizers for three. Others without spaces go by character.
_UNSPACED = "Thai Laoo Khmr Mymr Tibt Yiii Tang Nshu Bopo Java Bali Bugi Lana Tale Talu Tavt Ahom"
_TOKENIZERS = {
    **dict.fromkeys(_UNSPACED.split(), "char"),
    **dict.fromkeys(("Hans", "Hant", "Hanb"), "zh"),
    "Jpan": "ja-mecab",
    "Kore": "ko-mecab",
}
_TELLING_SHARE = 0.3  # Of the letters, where the rest may be names and terms in Latin.


class _Scores(NamedTuple):
    bleu: float
    chrf: float
    signature: str
    chrf_signature: str
    translations: list[str]


class Evaluation(_Scores):
    """Cased corpus scores, the signatures that say how they were computed, and what was scored.

    It unpacks into `bleu`, `chrf`, `signature`, `chrf_signature` and `translations`.

    Attributes:
        too_long: The indices of the pairs whose source was refused. They count as blank.
        unfinished: The indices of those whose translation the length limit ended.
        unmet: The indices of those in which a term, a placeholder or a tag found no place.
        doubtful: The indices of those whose translation failed the checks.
        confidences: Of each translation, where the translator gives them.
    """

    too_long: tuple[int, ...] = ()
    unfinished: tuple[int, ...] = ()
    unmet: tuple[int, ...] = ()
    doubtful: tuple[int, ...] = ()
    confidences: tuple[float, ...] = ()


class Compared(NamedTuple):
    """A score, half of its 95% interval, and its p-value against the first system, if other."""

    score: float
    margin: float
    p_value: float | None


class Evaluator:
    """Scores translators on fixed pairs. Each source is one segment, and no pair is left out.

    Args:
        pairs: (source, reference) strings.
        target_lang: Chooses BLEU's tokenizer. References in a script that is written without
            spaces are also recognised by that script.
        tokenize: Any of sacreBLEU's tokenizers, in place of the language's.
    """

    def __init__(
        self,
        pairs: Iterable[tuple[str, str]],
        *,
        target_lang: str | None = None,
        tokenize: str | None = None,
    ) -> None:
        self.pairs = list(pairs)
        if not self.pairs:
            raise InputError("There are no pairs to evaluate on.")
        references = [reference for _, reference in self.pairs]
        self._bleu = _bleu(references, target_lang, tokenize)
        self._chrf = CHRF(references=[references])

    def __call__(
        self,
        translator: Translator,
        *,
        glossary: GlossarySource | None = None,
        markup: bool = False,
    ) -> Evaluation:
        """`glossary` and `markup` are as for `Translator.translate`."""
        sources = [source for source, _ in self.pairs]
        # A translator of the user's own may take neither.
        asked: dict[str, Any] = (
            {"glossary": glossary, "markup": markup} if glossary or markup else {}
        )
        results = translator.translate_with_scores(sources, split=False, **asked)
        evaluation = self.score([result.text for result in results])
        evaluation.too_long, evaluation.unfinished, evaluation.unmet, evaluation.doubtful = (
            tuple(index for index, result in enumerate(results) if result.status == status)
            for status in ("too_long", "unfinished", "unmet", "doubtful")
        )
        known = (getattr(result, "confidence", None) for result in results)
        evaluation.confidences = tuple(value for value in known if value is not None)
        if evaluation.too_long:
            warnings.warn(
                f"The sources of pairs {list(evaluation.too_long)} are over "
                f"{translator.settings.max_characters} characters, and were scored as blank.",
                stacklevel=2,
            )
        return evaluation

    def score(self, translations: Sequence[str]) -> Evaluation:
        """Scores translations that are already made, one for each pair."""
        self._check_count(translations)
        return Evaluation(
            self._bleu.corpus_score(translations, None).score,
            self._chrf.corpus_score(translations, None).score,
            str(self._bleu.get_signature()),
            str(self._chrf.get_signature()),
            list(translations),
        )

    def compare(self, systems: Sequence[Sequence[str]]) -> list[dict[str, Compared]]:
        """For each system's translations its "BLEU", "chrF" and "TER", by paired bootstrap."""
        for translations in systems:
            self._check_count(translations)
        references = [[reference for _, reference in self.pairs]]
        is_unspaced = self._bleu.tokenizer_signature.startswith(("zh", "ja", "char"))
        ter = TER(references=references, normalized=is_unspaced, asian_support=is_unspaced)
        metrics: dict[str, Any] = {"BLEU": self._bleu, "chrF": self._chrf, "TER": ter}
        named = [(str(number), translations) for number, translations in enumerate(systems)]
        _, table = PairedTest(named, metrics, None, test_type="bs")()
        columns: list[Any] = list(table.values())[1:]  # The first holds the names.
        return [
            {
                # Its resampling takes two equal systems for different ones.
                name: Compared(
                    r.score,
                    float(r.ci),
                    1.0 if r.p_value and list(own) == list(systems[0]) else r.p_value,
                )
                for name, r in zip(metrics, results, strict=True)
            }
            for own, *results in zip(systems, *columns, strict=True)
        ]

    def _check_count(self, translations: Sequence[str]) -> None:
        if len(translations) != len(self.pairs):
            raise InputError(
                f"There are {len(translations):,} translations of {len(self.pairs):,} pairs."
            )


def _bleu(references: Sequence[str], language: str | None, tokenize: str | None) -> BLEU:
    if tokenize is not None and tokenize not in BLEU.TOKENIZERS:
        raise InputError(f"BLEU's tokenizer is one of {BLEU.TOKENIZERS}. Received {tokenize!r}.")
    try:
        return BLEU(references=[references], tokenize=tokenize or _tokenizer(references, language))
    except (RuntimeError, ImportError) as error:  # MeCab is an extra of sacreBLEU's.
        reason = " ".join(str(error).split())
        if tokenize is not None:
            raise InputError(f"BLEU's tokenizer {tokenize!r} is not available: {reason}") from error
        logger.warning(f"BLEU is computed on characters. {reason}")
        return BLEU(references=[references], tokenize="char")


def _tokenizer(references: Sequence[str], language: str | None) -> str:
    text = "".join(references)

    def count(*scripts: str) -> int:
        members = "".join(rf"\p{{Script={script}}}" for script in scripts)
        return len(regex.findall(f"[{members}]", text))

    telling = _TELLING_SHARE * len(regex.findall(r"[\pL\pM]", text))
    if count(*_UNSPACED.split()) > telling:
        return "char"
    code = language_code(language or "")
    if code and (script := langcodes.get(code).maximize().script) in _TOKENIZERS:
        return _TOKENIZERS[str(script)]
    han, kana = count("Han"), count("Hiragana", "Katakana")
    if han + kana > telling:
        return "ja-mecab" if kana > 0.1 * han else "zh"
    return "13a"
