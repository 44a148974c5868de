import pytest

from keras_transformer.common.languages import language_code, language_tag

SPELLINGS = {
    "en": ["en", " EN ", "eng", "eng_Latn", "en-UK", "English", "anglais", "英文"],
    "de": ["ger", "Deutsch", "German (Germany)", "de DE"],
    "zh": ["Chinese", "Mandarin", "cmn_Hans", "zh-TW", "Simplified Chinese", "中文"],
    "pt": ["pt_BR", "Brazilian Portuguese"],
    "ca": ["ca-ES-valencia"],
    "th": ["Thai", "tha_Thai"],
    "lo": ["Lao"],
    "yue": ["yue", "Cantonese"],
    None: ["", "source", "xx", "und", "Unknown language", "7", "en" * 100],
}


@pytest.mark.parametrize("code", SPELLINGS)
def test_every_spelling_of_a_language_gives_its_code(code):
    assert [language_code(name) for name in SPELLINGS[code]] == [code] * len(SPELLINGS[code])


def test_a_script_or_a_region_is_kept_in_the_tag():
    assert language_tag("German (Austria)") == language_tag("de_AT") == ("de", "at")
    assert language_tag("Chinese (Traditional)") == language_tag("zho_Hant") == ("zh", "hant")
