"""Finds installed fonts for the characters that Matplotlib's own font lacks."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

from fontTools import unicodedata
from matplotlib import font_manager
from matplotlib.ft2font import FT2Font

USUAL_FAMILY = "DejaVu Sans"
"""It comes with Matplotlib, and has Latin, Greek, Cyrillic, Arabic and Hebrew."""
_LETTER_BY_LETTER = ("Latn", "Grek", "Cyrl", "Hebr", "Hani", "Hira", "Kana", "Zyyy")


@dataclass(frozen=True)
class Fonts:
    """The families that a text needs, the usual one first, and the characters that none has."""

    families: tuple[str, ...]
    missing: frozenset[str]


def fonts_for(text: str) -> Fonts:
    """Returns few fonts that together have all the text's characters, or as many as can be had."""
    usual = font_manager.get_font(font_manager.findfont(USUAL_FAMILY))
    letters = {letter for letter in text if letter.isprintable() and not letter.isascii()}
    return _further_fonts(frozenset(letters - _held_by(usual, letters)))


@cache
def _further_fonts(letters: frozenset[str]) -> Fonts:
    families = [USUAL_FAMILY]
    if not letters:
        return Fonts(tuple(families), letters)
    # Matplotlib's own list is made once, and lacks a font that was installed for this very report.
    candidates = []
    for path in sorted(font_manager.findSystemFonts()):
        with suppress(OSError, RuntimeError):
            font = FT2Font(path)
            held = _held_by(font, letters)
            if held and font.scalable and "LastResort" not in font.postscript_name:
                looks = font.style_name in ("Regular", "Book"), "Sans" in font.family_name
                candidates.append((held, looks, font.family_name, path))
    missing = set(letters)
    while missing and candidates:
        best = max(candidates, key=lambda font: (len(font[0] & missing), font[1], -len(font[2])))
        held, _, family, path = best
        if not held & missing:
            break
        candidates.remove(best)
        with suppress(OSError, RuntimeError):
            font_manager.fontManager.addfont(path)
            families.append(family)
            missing -= held
    return Fonts(tuple(families), frozenset(missing))


def script_to_shape(family: str, text: str) -> str:
    """Returns the OpenType tag of the script whose letters this family must join or reorder."""
    held = _held_by(font_manager.get_font(font_manager.findfont(family)), set(text))
    scripts = Counter(unicodedata.script(letter) for letter in sorted(held))
    for script, _ in scripts.most_common():
        if script not in _LETTER_BY_LETTER:
            return str(unicodedata.ot_tags_from_script(script)[0])
    return "dflt"


def _held_by(font: FT2Font, letters: set[str] | frozenset[str]) -> set[str]:
    return {letter for letter in letters if font.get_char_index(ord(letter))}
