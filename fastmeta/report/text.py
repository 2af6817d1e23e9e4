"""Escaping user text for terminals, encodings and spreadsheets."""

import re
import unicodedata

# Terminals interpret control characters and XML forbids them; bidi overrides reorder adjacent text.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_ASCII_FORMS = {
    "±": "+/-",
    "–": "-",
    "−": "-",
    "■": "#",
    "≤": "<=",
    "≥": ">=",
    "²": "^2",
    "³": "^3",
    "µ": "u",
    "μ": "u",
}


def escape_control_characters(text: object) -> str:
    """``text`` on one line, with each control character as a backslash escape."""
    return _UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), str(text))


def make_encodable(text: str, encoding: str) -> str:
    """Replace each character that ``encoding`` lacks by an equivalent that it has, or else by an escape."""

    def replace_character(character: str) -> str:
        for form in (character, _ASCII_FORMS.get(character), unicodedata.normalize("NFKC", character)):
            if form and form.encode(encoding, "ignore").decode(encoding) == form:
                return form
        return character.encode("ascii", "backslashreplace").decode()

    return text if text.isascii() else "".join(map(replace_character, text))


def escape_formula(value: object) -> object:
    """Prefix an apostrophe if a spreadsheet would evaluate the CSV cell ``value`` as a formula."""
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value
