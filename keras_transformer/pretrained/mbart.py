"""mBART (Liu et al., 2020) and mBART-50 (Tang et al., 2020): BART with its norms first."""

import dataclasses
import re
from pathlib import Path
from typing import ClassVar

from keras_transformer.architecture import Architecture
from keras_transformer.common.directions import Directions, Repertoire
from keras_transformer.common.languages import Languages
from keras_transformer.pretrained.bart import Bart
from keras_transformer.pretrained.family import Reading
from keras_transformer.pretrained.language_tokens import SUBWORDS, between_any, side_with
from keras_transformer.pretrained.tokenizer_config import read_tokenizer_config
from keras_transformer.pretrained.tokens import TOKENIZER_FILES, Tokens

# In the order of their ids. The first mBART has the first 25.
_CODES = """
    ar_AR cs_CZ de_DE en_XX es_XX et_EE fi_FI fr_XX gu_IN hi_IN it_IT ja_XX kk_KZ ko_KR lt_LT lv_LV
    my_MM ne_NP nl_XX ro_RO ru_RU si_LK tr_TR vi_VN zh_CN af_ZA az_AZ bn_IN fa_IR he_IL hr_HR id_ID
    ka_GE km_KH mk_MK ml_IN mn_MN mr_IN pl_PL ps_AF pt_XX sv_SE sw_KE ta_IN te_IN th_TH tl_XX uk_UA
    ur_PK xh_ZA gl_ES sl_SI
"""


class MBart(Bart):
    TOKENIZER_FILES: ClassVar = [SUBWORDS, *TOKENIZER_FILES]
    FIXED: ClassVar = Bart.FIXED | {"normalize_before": True, "add_final_layer_norm": True}
    MAY_TRANSLATE: ClassVar = True

    def architecture(self) -> Architecture:
        return dataclasses.replace(super().architecture(), norm_first=True)

    def reading(self, folder: Path, asked: Languages) -> Reading:
        config = read_tokenizer_config(folder)
        has_fifty = config.kind(self.tokenizer_class, "MBart", "MBart50") == "MBart50"
        tokens = Tokens.of_sentencepiece(folder, SUBWORDS, config, as_fairseq=True)
        codes = _CODES.split()[: None if has_fifty else 25]
        added = (token.content for token in tokens.added.values())
        codes += [c for c in added if re.fullmatch("[a-z]{2,3}_[A-Z]{2}", c) and c not in codes]
        if not has_fifty:
            return self._in_one_direction(tuple(codes), tokens, asked)
        reading = between_any(codes, "{}", tokens, self)
        if self.forced_bos_token_id is None or not (target := reading.languages[1]):
            return reading
        # As the many-to-one model, which writes English whatever it is asked for.
        return reading._replace(directions=[reading.directions[0]._replace(targets=(target,))])

    def _in_one_direction(
        self, codes: tuple[str, ...], tokens: Tokens, asked: Languages
    ) -> Reading:
        """The source's language follows its end token, and the target's starts the decoder."""
        tokens.append(list(codes))
        own = next((c for c in codes if tokens.ids[c] == self.decoder_start_token_id), None)
        source, target, *_ = Repertoire(groups=(Directions(codes, codes),)).choose(
            asked[0] or tokens.config.src_lang or "en_XX", asked[1] or own or tokens.config.tgt_lang
        )
        side = side_with(codes, tokens, self, start=tokens.ids[str(target)])
        only = Directions((str(source),), (str(target),))
        return Reading(side, side, [only], frame={"source_suffix": str(source)})
