"""BLEU and chrF, by sacreBLEU."""

import logging
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sacrebleu.metrics import BLEU, CHRF

from keras_transformer.common.errors import InputError
from keras_transformer.translator.translator import Translator

__all__ = ["Evaluation", "Evaluator"]

logger = logging.getLogger(__name__)

_LANGUAGE_ALIASES = {"zho": "zh", "cmn": "zh", "yue": "zh", "jpn": "ja", "kor": "ko"}


class Evaluation(NamedTuple):
    """Cased corpus scores, the signatures that say how they were computed, and what was scored."""

    bleu: float
    chrf: float
    signature: str
    chrf_signature: str
    translations: list[str]


class Evaluator:
    """Scores translators on fixed pairs. Each source is one segment, and no pair is left out.

    Args:
        pairs: (source, reference) strings.
        target_lang: Chooses BLEU's tokenizer. By default, Chinese and Japanese references are
            recognised by their script.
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
        self._bleu = _bleu(references, target_lang or _language_by_script(references), tokenize)
        self._chrf = CHRF(references=[references])

    def __call__(self, translator: Translator) -> Evaluation:
        translations = translator.translate([source for source, _ in self.pairs], split=False)
        return Evaluation(
            self._bleu.corpus_score(translations, None).score,
            self._chrf.corpus_score(translations, None).score,
            str(self._bleu.get_signature()),
            str(self._chrf.get_signature()),
            translations,
        )


def _bleu(references: Sequence[str], language: str, tokenize: str | None) -> BLEU:
    if tokenize is not None and tokenize not in BLEU.TOKENIZERS:
        raise InputError(f"BLEU's tokenizer is one of {BLEU.TOKENIZERS}. Received {tokenize!r}.")
    language = re.split("[-_]", language.lower())[0]
    language = _LANGUAGE_ALIASES.get(language, language)
    try:
        return BLEU(references=[references], trg_lang=language, tokenize=tokenize)
    except (RuntimeError, ImportError) as error:  # MeCab is an extra of sacreBLEU's.
        reason = " ".join(str(error).split())
        if tokenize is not None:
            raise InputError(f"BLEU's tokenizer {tokenize!r} is not available: {reason}") from error
        logger.warning(f"BLEU is computed on characters. {reason}")
        return BLEU(references=[references], tokenize="char")


def _language_by_script(references: Sequence[str]) -> str:
    text = "".join(references)
    han, kana = (
        len(re.findall(f"[{script}]", text)) for script in ("\u4e00-\u9fff", "\u3040-\u30ff")
    )
    if han + kana < 0.3 * len(text) or not text:
        return ""
    return "ja" if kana > 0.1 * han else "zh"
