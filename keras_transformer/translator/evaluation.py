"""BLEU and chrF, by sacreBLEU."""

import logging
import warnings
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import langcodes
import regex
from sacrebleu.metrics import BLEU, CHRF

from keras_transformer.common.errors import InputError
from keras_transformer.common.languages import language_code
from keras_transformer.translator.translator import Translator

__all__ = ["Evaluation", "Evaluator"]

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
    """

    too_long: tuple[int, ...] = ()
    unfinished: tuple[int, ...] = ()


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

    def __call__(self, translator: Translator) -> Evaluation:
        sources = [source for source, _ in self.pairs]
        results = translator.translate_with_scores(sources, split=False)
        translations = [result.text for result in results]
        evaluation = Evaluation(
            self._bleu.corpus_score(translations, None).score,
            self._chrf.corpus_score(translations, None).score,
            str(self._bleu.get_signature()),
            str(self._chrf.get_signature()),
            translations,
        )
        evaluation.too_long, evaluation.unfinished = (
            tuple(index for index, result in enumerate(results) if result.status == status)
            for status in ("too_long", "unfinished")
        )
        if evaluation.too_long:
            warnings.warn(
                f"The sources of pairs {list(evaluation.too_long)} are over "
                f"{translator.settings.max_characters} characters, and were scored as blank.",
                stacklevel=2,
            )
        return evaluation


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
