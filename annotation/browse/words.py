"""What a word is, for posts and queries alike. Both databases index these words, so both find the same posts."""

import re
import string
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

from annotation.core.errors import UserError

MAX_QUERY_WORDS = 50
# PostgreSQL indexes no word of more than 2,046 bytes.
MAX_WORD_LENGTH = 500
# A shorter word matches only itself: as a beginning it would match most posts.
MIN_PREFIX_LENGTH = 3

ASCII_WORDS = bytes(
    byte if byte > 127 else ord(chr(byte).lower()) if chr(byte) in string.ascii_letters + string.digits else ord(" ")
    for byte in range(256)
)
BEYOND_ASCII = re.compile(r"[^\x00-\x7f]+")
# In Swedish these are letters of their own: "hår", "här" and "har" are three words.
KEPT_LETTERS = "åäö"
SAME_LETTER = {"đ": "d", "ٱ": "ا", "ى": "ي", "ی": "ي", "ة": "ه", "ک": "ك", "ـ": ""}
UNSPACED_SCRIPTS = ("CJK", "HIRAGANA", "KATAKANA", "THAI", "LAO", "KHMER", "MYANMAR")
ARABIC = re.compile("[ء-ي]")
# Arabic joins its article, conjunctions and prepositions to the next word.
ARABIC_PREFIXES = ("", "ال", "و", "وال", "ب", "بال", "ل", "لل", "ولل", "ف", "فال", "كال")
TERM = re.compile(r'(-?)(?:["“„«]([^"“”»]*)["“”»]|(\S+))')


def words_of(text: str) -> str:
    """The words in lower case, without accents or vowel marks, parted by single spaces."""
    if not text.isascii():
        text = BEYOND_ASCII.sub(lambda run: fold_run(run[0]), unicodedata.normalize("NFKC", text))
    words = b" ".join(text.encode().translate(ASCII_WORDS).split()).decode()
    return words if len(words) <= MAX_WORD_LENGTH else " ".join(word[:MAX_WORD_LENGTH] for word in words.split())


@lru_cache(maxsize=4096)
def fold_run(run: str) -> str:
    return "".join(map(fold_character, run.casefold()))


@lru_cache(maxsize=4096)
def fold_character(character: str) -> str:
    if character in KEPT_LETTERS:
        return character
    category, name = unicodedata.category(character), unicodedata.name(character, "")
    if category == "So" or (category[0] in "LM" and name.startswith(UNSPACED_SCRIPTS)):
        return f" {character} "
    if category == "Cf" or name.startswith(("COMBINING", "VARIATION")):
        return ""
    if category[0] == "M":
        return "" if name.startswith(("ARABIC", "HEBREW")) else character
    if category[0] not in "LN":
        return " "
    base = character if name.startswith("HANGUL") else unicodedata.normalize("NFD", character)[0]
    return SAME_LETTER.get(base, base)


@dataclass(frozen=True)
class Phrase:
    words: str
    # The last word may go on.
    prefix: bool


@dataclass(frozen=True)
class Requirement:
    """A post must hold one of the phrases or one of the `signs`, which are punctuation that no index knows."""

    phrases: tuple[Phrase, ...]
    signs: tuple[str, ...]
    negated: bool


def parse_query(query: str) -> list[Requirement]:
    """Every term is required. A term is a word, a "quoted phrase", -either of these, or several joined by OR."""
    if len(words_of(query).split()) > MAX_QUERY_WORDS or len(query.split()) > MAX_QUERY_WORDS:
        raise UserError(f"A search can have {MAX_QUERY_WORDS} words at most.")
    terms = TERM.findall(query)
    found: list[Requirement] = []
    joining = False
    for index, (minus, quoted, bare) in enumerate(terms):
        if (minus, bare) == ("", "OR") and found and not joining and index + 1 < len(terms):
            joining = True
            continue
        phrases = phrases_of(quoted or bare, exact=not bare)
        signs = () if phrases else ((minus + bare if bare else quoted or '""'),)
        negated = bool(minus and (phrases or quoted))
        if joining and (negated or found[-1].negated):
            raise UserError("OR cannot join a word that is left out with a minus.")
        before = found.pop() if joining else Requirement((), (), negated)
        found.append(Requirement(before.phrases + phrases, before.signs + signs, negated))
        joining = False
    return found


def phrases_of(term: str, *, exact: bool) -> tuple[Phrase, ...]:
    words = words_of(term)
    if not words:
        return ()
    if exact or len(words.rpartition(" ")[2]) < MIN_PREFIX_LENGTH:
        return (Phrase(words, prefix=False),)
    return tuple(Phrase(start + words, prefix=True) for start in (ARABIC_PREFIXES if ARABIC.match(words) else [""]))


@lru_cache(maxsize=4096)
def padded_words(text: str) -> str:
    return f" {words_of(text)} "


def marked(text: str, requirements: list[Requirement]) -> list[tuple[str, bool]]:
    """The text in pieces, each with whether it holds a word that the search looks for."""
    phrases = [phrase for requirement in requirements if not requirement.negated for phrase in requirement.phrases]
    if not phrases:
        return [(text, False)]
    wanted = re.compile(
        "|".join(
            f" {re.escape(word)}" + ("" if phrase.prefix and phrase.words.endswith(word) else " ")
            for phrase in phrases
            for word in phrase.words.split()
        )
    )
    pieces: list[tuple[str, bool]] = []
    start = 0
    for word in re.finditer(r"\S+", text):
        if wanted.search(padded_words(word[0])):
            pieces += [(text[start : word.start()], False), (word[0], True)]
            start = word.end()
    return [*pieces, (text[start:], False)]
