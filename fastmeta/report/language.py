"""Translating a report's English text with the catalogues in ``locales/<language>/*.toml``.

A key is an English phrase or sentence, in which ``{name}`` matches any text. Results are therefore computed
and stored in English only, and one result can be reported in any language.
"""

import contextlib
import functools
import re
import tomllib
from collections.abc import Iterator, Set
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path

LANGUAGES = ("en", "zh")
LOCALES_DIRECTORY = Path(__file__).parent / "locales"
PLACEHOLDER = re.compile(r"\{(\w+)\}")
# Longer text stays English, which bounds the backtracking of a pattern with several placeholders.
MAX_TEXT_LENGTH = 2000
_SENTENCE_BOUNDARY = re.compile(r"(?<=\.) ")


@functools.cache
def load_catalogue(language: str) -> dict[str, str]:
    """The entries of all the files of ``language``."""
    paths = sorted((LOCALES_DIRECTORY / language).glob("*.toml"))
    return {key: value for path in paths for key, value in tomllib.loads(path.read_text("utf-8")).items()}


@functools.cache
def _compile_templates(language: str) -> list[tuple[re.Pattern[str], str, str]]:
    """Pattern, key and translation of each entry with placeholders, the most specific first."""
    templates = []
    for key, translation in load_catalogue(language).items():
        if len(parts := PLACEHOLDER.split(key)) > 1:
            pattern = "".join(
                f"(?P<{part}>.+?)" if index % 2 else re.escape(part) for index, part in enumerate(parts)
            )
            templates.append((re.compile(pattern), key, translation))
    return sorted(templates, key=lambda template: -len(PLACEHOLDER.sub("", template[1])))


@dataclass(frozen=True)
class Translator:
    """Translates into ``language``. Unknown text, and the user's names in ``verbatim``, stay unchanged."""

    language: str = "en"
    verbatim: Set[str] = frozenset()

    def translate_term(self, text: str) -> str:
        """Translate by an exact key only."""
        return text if text in self.verbatim else load_catalogue(self.language).get(text, text)

    def translate(self, text: str) -> str:
        """Translate a phrase, or each sentence of a paragraph."""
        if self.language == "en" or text in self.verbatim or len(text) > MAX_TEXT_LENGTH:
            return text
        if all(name in self.verbatim for name in text.split(", ")):
            return text
        sentences, parts, start = _SENTENCE_BOUNDARY.split(text), [], 0
        while start < len(sentences):
            # A name such as "No. of rooms" looks like a boundary, so longer spans are tried too.
            for stop in range(start + 1, len(sentences) + 1):
                if (part := self._match_entry(" ".join(sentences[start:stop]))) is not None:
                    break
            else:
                stop, part = start + 1, sentences[start]
            parts.append(part)
            start = stop
        return " ".join(parts).replace("。 ", "。")

    def _match_entry(self, text: str) -> str | None:
        if text in load_catalogue(self.language):
            return self.translate_term(text)
        for pattern, key, translation in _compile_templates(self.language):
            # A label's template must not match the start of an unknown sentence.
            if key.endswith(".") == text.endswith(".") and (match := pattern.fullmatch(text)):
                values = {name: self.translate(value) for name, value in match.groupdict().items()}
                return translation.format_map(values)
        return None


_active_translator: ContextVar[Translator | None] = ContextVar("active_translator", default=None)


@contextlib.contextmanager
def use_translator(translator: Translator) -> Iterator[None]:
    """Make `translate_label` use ``translator``, for the figures that are drawn in this context."""
    token = _active_translator.set(translator)
    try:
        yield
    finally:
        _active_translator.reset(token)


def translate_label(text: str) -> str:
    translator = _active_translator.get()
    return text if translator is None else translator.translate(text)
