"""The plurals of English terms, inside the graph."""

import tensorflow as tf

from keras_transformer.protection.spans import HINT

_DONE = "\x01"  # Follows a plural, so that no later rule takes it for a singular.

# The first rule that fits a term's end makes its plural.
_IRREGULAR_ENDINGS = (
    ("(?i)(child)", r"\1ren"),
    (r"(\b[Mm]|[Ww]om|(?:chair|sales|business|police|fire|work|spokes|crafts|fisher)m)an", r"\1en"),
    (r"(\b[Pp]e)rson", r"\1ople"),
    (r"(\b[Ff])oot", r"\1eet"),
    (r"(\b[Tt])ooth", r"\1eeth"),
    (r"(\b[Gg])oose", r"\1eese"),
    (r"(\b[MmLl])ouse", r"\1ice"),
    ("(?i)(criteri|phenomen)on", r"\1a"),
    ("(?i)(bacteri|curricul|medi|spectr)um", r"\1a"),
    ("(?i)(ind|vert|matr|append)[ei]x", r"\1ices"),
    ("(?i)(cact|fung|nucle|radi|stimul)us", r"\1i"),
    (r"(?i)(kni|wi|\bli)fe", r"\1ves"),
    ("(?i)(lea|loa|thie|scar|[aeo]l)f", r"\1ves"),
    ("(?i)(potato|tomato|hero|echo|veto|cargo|volcano)", r"\1es"),
    (r"(?i)(\pL{2}s|\bax)is", r"\1es"),
    ("(?i)(qui)z", r"\1zzes"),
)
_REGULAR_ENDINGS = (
    ("([^aeiou]|qu)y", r"\1ies"),
    ("(stomach|epoch|monarch|tech)", r"\1s"),
    ("(s|x|z|ch|sh)", r"\1es"),
    (r"(\p{Latin}|\pL\d+)", r"\1s"),
)
_GERMAN_NOUN = r"\p{Ll}.*\t(?:.* )?\p{Lu}\S*"
_TARGET_ENDINGS = {
    f"{_GERMAN_NOUN}e": "n",
    f"{_GERMAN_NOUN}(?:ung|heit|keit|schaft|ion|tät|e[lr]ei|[ntz]ei)": "en",
    f"{_GERMAN_NOUN}e[lnr]|.*[sßxz]": "",
    r".*\p{Latin}": "s",
}
# A model copies the form that it reads, so these common last parts of German nouns are spelt out.
_GERMAN_PLURALS = (
    (r"(?i)(g|h|kl)ang", r"\1änge"),
    (r"(?i)(st|verb|einw)and", r"\1ände"),
    (r"(?i)(tr|schl)ag", r"\1äge"),
    (r"(?i)(s|pl)atz", r"\1ätze"),
    (r"(?i)(f)all", r"\1älle"),
    (r"(?i)(pl)an", r"\1äne"),
    (r"(?i)(r|b)aum", r"\1äume"),
    (r"(?i)(l|k)auf", r"\1äufe"),
    (r"(?i)(z|fl)ug", r"\1üge"),
    (r"(?i)(schl|fl)uss", r"\1üsse"),
    (r"(?i)(k|kn|t)opf", r"\1öpfe"),
    (r"(?i)(b|t)uch", r"\1ücher"),
    (r"(?i)(h)aus", r"\1äuser"),
    (r"(?i)(bl)att", r"\1ätter"),
    (r"(?i)(f|d)ach", r"\1ächer"),
    (r"(?i)(passw|kennw|stichw|\bw)ort", r"\1örter"),
    (r"(?i)(bild|feld|kind|glied|lied|schild)", r"\1er"),
    (r"(?i)(kont|risik)o", r"\1en"),
    (r"(?i)(them|firm)a", r"\1en"),
    (r"(?i)(datei|schrift|nachricht|ansicht|antwort|zahl|arbeit|fahrt|atur|ktur)", r"\1en"),
    (r"(?i)(nis)", r"\1se"),
    (
        r"(?i)(bereich|bericht|gerät|dienst|punkt|schritt|werk|zeug|termin|dokument|element|jekt|dukt)",
        r"\1e",
    ),
)
# Words that only look like the plural of another.
_NO_PLURALS = (
    r"(?:.* )?(?:\pLs|(?i:its|his|has|was|yes|gas|bus|news|this|does|ours|yours|hers|theirs|besides"
    r"|sometimes|towards|means|goods|economics|politics|physics))"
)


def plurals_of(terms: tf.Tensor) -> tf.Tensor:
    """(2, terms): two forms of each, as "indices" and "indexes". They are blank if it has none."""
    # In "point of sale", it is the first word that changes.
    heads = tf.strings.regex_replace(terms, "[ -](?:of|in)[ -].*", "")
    tails = tf.strings.substr(terms, tf.strings.length(heads), tf.strings.length(terms))
    forms = _ended(tf.stack([_ended(heads, _IRREGULAR_ENDINGS), terms]), _REGULAR_ENDINGS)
    is_plural = tf.strings.regex_full_match(forms, f".*{_DONE}")
    forms = tf.strings.regex_replace(forms, _DONE, "")
    is_plural &= ~tf.strings.regex_full_match(forms, _NO_PLURALS)
    return tf.where(is_plural, forms + tf.stack([tails, tf.zeros_like(tails)]), "")


def as_plurals(sources: tf.Tensor, targets: tf.Tensor) -> tf.Tensor:
    """What must be written of each target term, a hint, and an ending that the model reads too.

    It is free to write another ending. A capital that the source lacks marks a German noun.
    """
    pairs = sources + "\t" + targets
    endings = tf.fill(tf.shape(pairs), "")
    for pattern, ending in reversed(_TARGET_ENDINGS.items()):
        endings = tf.where(tf.strings.regex_full_match(pairs, pattern), ending, endings)
    known = _ended(targets, _GERMAN_PLURALS)
    is_known = (known != targets) & tf.strings.regex_full_match(pairs, _GERMAN_NOUN)
    return tf.where(
        is_known, tf.strings.regex_replace(known, _DONE, HINT), targets + HINT + endings
    )


def _ended(terms: tf.Tensor, rules: tuple[tuple[str, str], ...]) -> tf.Tensor:
    for singular, plural in rules:
        terms = tf.strings.regex_replace(terms, f"{singular}$", plural + _DONE)
    return terms
