"""The fields of a model's files that we do not read: harmless, or a reason to refuse it.

Configurations collect notes and settings of other tools, so an unknown field alone is no fault. One
that is named after a part of the network, the tokens or the search is.
"""

import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from keras_transformer.common.errors import InputError
from keras_transformer.common.messages import printable

_MAY_MATTER = re.compile(
    r"norm|attn|attention|position|pos_|embed|rope_|rotary|alibi|activation|bias|layer|ffn|hidden"
    r"|expert|scale|scaling|window|residual|quantiz|auto_map|(^|_)(act(_|$)|head|moe|gate|dim)|^d_"
    r"|token|words|vocab|lower|accents|prefix_space|sp_model|penalty|ngram|force"
)
_HARMLESS = re.compile(
    # Of training, and of how transformers runs.
    r"_.*|output_.*|init.*|student_.*|.*(dropout|layerdrop|_file)|.*(assistant|flash_att).*"
    r"|attn_implementation|tokenizer_class|clean_up_tokenization_spaces|pad_token_type_id"
    # Other names for what is read, or for what the tensors' shapes show.
    r"|num_hidden_layers|hidden_size|num_attention_heads|head_dim|n_positions|extra_pos_embeddings"
    r"|max_position_embeddings|vocab_size|(pad|bos|sep|cls|mask|unk)_token(_id)?|eos_token_ids"
    r"|.*special_tokens.*|num_madeup_words|added_tokens_.*|add_bos_token"
)
# The values at which transformers' other options do nothing.
_IDLE: dict[str, Any] = {
    **{"is_encoder_decoder": True, "add_cross_attention": False, "tie_encoder_decoder": False},
    **{"encoder_no_repeat_ngram_size": 0, "encoder_repetition_penalty": 1, "guidance_scale": 1},
    **{"diversity_penalty": 0, "penalty_alpha": 0, "token_healing": False},
    **{"do_lower_case": False, "legacy_behaviour": False, "add_eos_token": True},
    "do_blenderbot_90_layernorm": False,
}


def check_unread(
    path: Path, values: Mapping[str, Any], read: Collection[str], fixed: Mapping[str, Any]
) -> None:
    """`fixed` has the only value that each of some more fields may have."""
    allowed = {**_IDLE, **fixed}
    for name, value in values.items():
        if name in read or value in (None, {}, []):
            continue
        shown = f"{path} sets {printable(name)} to {printable(f'{value!r:.60}')}"
        if name in allowed:
            if value != allowed[name]:
                raise InputError(f"{shown}. Only {allowed[name]!r} can be imported.")
        elif _MAY_MATTER.search(name) and not _HARMLESS.fullmatch(name):
            raise InputError(
                f"{shown}, which we do not know, and which may change the network or its tokens. "
                "If it does not, remove it from a copy of the folder."
            )
