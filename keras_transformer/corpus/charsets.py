"""What bytes say about their own encoding."""

import codecs
import re

import charset_normalizer

# UTF-32 comes first, since its little-endian mark starts with that of UTF-16.
BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}

_BINARY_KINDS = {
    rb"PK\x03\x04": "a zip archive or an Office file. Unpack it, or save it as CSV",
    rb"\xd0\xcf\x11\xe0": "an Office file. Save it as CSV",
    rb"BZh\d1AY&SY|\xfd7zXZ|\x28\xb5\x2f\xfd|\x1f\x8b": "a compressed file. Unpack it",
    rb"(?s).{257}ustar[\0 ]": "a tar archive. Unpack it",
    rb"PAR1\x15": "a Parquet file. Save it as JSON Lines",
    rb"%PDF-\d": "a PDF file. Save its text",
}
_CONTROL_BYTE = re.compile(rb"[\x00-\x08\x0e-\x19]")

# The UTF-8 forms of Latin letters and of punctuation: no Western text holds these by chance.
UTF8_SEQUENCE = re.compile(rb"[\xc2-\xc5][\x80-\xbf]|\xe2[\x80-\x82][\x80-\xbf]")

_LOWER = "àáâãäåæçèéêëìíîïñòóôõöøùúûüœß"
_UPPER = _LOWER[:-1].upper()
_JOINERS = "’´–—…·\xa0\xad"
_SIGNS = "‚„“”‘«»‹›¡¿€£¥¢§©®™°ºª²³¼½¾×÷±µ•"
_LETTER = f"[A-Za-z{_LOWER}{_UPPER}]"
# What text in another code page looks like when it is read as Windows-1252.
_NOT_WESTERN = re.compile(
    "|".join(
        [
            f"[^\x00-\x7f{_LOWER}{_UPPER}{_JOINERS}{_SIGNS}]",
            f"[{_LOWER}{_UPPER}]{{3}}",  # Cyrillic, Greek, Hebrew, Arabic
            f"[^\x00-\x7f{_JOINERS}]{{4}}",  # two bytes to a character
            f"(?<=[a-z{_LOWER}])[{_UPPER}]",
            f"(?<={_LETTER})[{_SIGNS}](?={_LETTER})",  # DOS, Mac, Polish
            f"[³¼¾º£¥](?={_LETTER})|(?<={_LETTER})¿|(?<=[a-z]{{2}})³|ê\\b|\\bœ(?![uidns])",
            "ì(?=[a-z])|\\b[èÈ](?!re|ve|me)(?=[a-z])|è(?=[aeiou])|ø(?=[íáì])",  # Czech, Croatian
            "õ(?!e)|(?<=[^aeiou][^aeioumhçl])ã\\b",  # Hungarian, Romanian
        ]
    )
)


def marked_encoding(head: bytes) -> str | None:
    return next((name for mark, name in BYTE_ORDER_MARKS.items() if head.startswith(mark)), None)


def unmarked_utf16(head: bytes) -> str | None:
    """Recognises UTF-16 by its spaces and line ends, whose NULs all fall on one side."""
    sample = head[: min(len(head), 4096) // 2 * 2]
    for encoding, high_bytes in (("utf-16-le", sample[1::2]), ("utf-16-be", sample[::2])):
        nuls = high_bytes.count(0)
        if nuls < 2 or nuls < 0.8 * sample.count(0):
            continue
        text = sample.decode(encoding, "replace")
        separators = len(re.findall("[ \r\n]", text))
        if (
            (nuls == len(text) or separators > 0.5 * len(re.findall(rb"[ \r\n]", sample)))
            and text[:-1].count("\ufffd") == 0
            and not re.search("[\x00-\x08]", text)
        ):
            return encoding
    return None


def binary_kind(head: bytes) -> str | None:
    """What the file is if it is not text, and what to do about it."""
    for signature, kind in _BINARY_KINDS.items():
        if re.match(signature, head):
            return kind
    sample = head[:8192]
    if len(_CONTROL_BYTE.findall(sample)) > 2 + len(sample) // 50:
        return "a binary file, not text. If it is UTF-16 or UTF-32, say so with --encoding"
    return None


def is_utf8(data: bytes) -> bool:
    """Whether `data` is UTF-8, of which the last character may be cut short."""
    try:
        text = codecs.getincrementaldecoder("utf-8")().decode(data)
    except UnicodeDecodeError:
        return False
    return data.isascii() or not text.isascii()


def count_non_ascii(text: str) -> int:
    return len(text) - len(text.encode("ascii", "ignore"))


def first_not_western(data: bytes, accents_before: int = 0) -> int | None:
    """The offset at which `data` stops looking like Windows-1252, if it does."""
    if mixed_in := UTF8_SEQUENCE.search(data):
        return mixed_in.start()
    text = data.decode("cp1252", "replace")
    oddities = [match.start() for match in _NOT_WESTERN.finditer(text)]
    # A long text may well hold a foreign name or two.
    allowed = (count_non_ascii(text) + min(accents_before, 500)) // 100
    return oddities[0] if len(oddities) > allowed else None


def likely_encoding(data: bytes) -> str | None:
    """A guess to offer in a message. Code pages are too alike for it to be acted upon."""
    sample = b"\n".join(line for line in data.splitlines() if not line.isascii())[:20_000]
    if count_non_ascii(sample.decode("latin-1")) < 30:
        return None
    best = charset_normalizer.from_bytes(sample.rpartition(b"\n")[0] or sample).best()
    return best.encoding if best else None
