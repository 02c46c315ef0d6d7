"""A post's markup as plain text, with what it quotes kept apart."""

import re
import unicodedata

from bs4 import NavigableString, PageElement, Tag

from crawler.parsing.document import Document, attribute
from crawler.parsing.presets import Preset

BLOCKS = frozenset(
    ["p", "div", "br", "hr", "li", "ul", "ol", "dl", "dt", "dd", "table", "tr", "td", "th", "pre", "blockquote"]
    + ["aside", "article", "section", "figure", "details", "summary", "h1", "h2", "h3", "h4", "h5", "h6"]
)
UNSEEN = frozenset(["script", "style", "noscript", "template", "iframe", "object", "svg", "select"])
# No database stores a NUL or half a surrogate pair, and the other controls are never meant.
UNSTORABLE = re.compile("[\x00-\x08\x0e-\x1f\x7f\ud800-\udfff]")
# Browsers show these Latin-1 controls as the Windows-1252 punctuation that their writers typed.
PUNCTUATION = re.compile("[\x80-\x9f]")


def clean(text: str) -> str:
    """One line of storable text with single spaces."""
    if not text.isprintable():
        text = PUNCTUATION.sub(lambda match: match[0].encode("latin-1").decode("cp1252", "ignore"), text)
        text = UNSTORABLE.sub("", text)
    return " ".join(text.split())


def label(tag: Tag) -> str:
    return clean(tag.get_text())


class TextReader:
    def __init__(self, document: Document, preset: Preset) -> None:
        self.quotes = {id(tag) for tag in document.select(preset.quote)}
        self._dropped = {id(tag) for tag in document.select(preset.drop)}

    def read(self, body: Tag) -> tuple[str, str]:
        """The author's own words and the quoted ones, a paragraph a line."""
        own: list[str] = []
        quoted: list[str] = []
        # A stack, as hostile markup can nest deeper than Python recurses. None ends a block.
        stack: list[tuple[PageElement | None, list[str]]] = [(child, own) for child in reversed(body.contents)]
        while stack:
            node, out = stack.pop()
            if node is None:
                out.append("\n")
            elif type(node) is NavigableString:
                out.append(node if node.parent and node.parent.name == "pre" else node.replace("\n", " "))
            elif isinstance(node, Tag):
                is_quote = id(node) in self.quotes
                if is_quote or node.name in BLOCKS:
                    out.append("\n")
                    out = quoted if is_quote else out
                    stack.append((None, out))
                if node.name == "img":
                    out.append(_emoji(node))
                elif node.name not in UNSEEN and id(node) not in self._dropped:
                    stack.extend((child, out) for child in reversed(node.contents))
        return _lines(own), _lines(quoted)


def _emoji(image: Tag) -> str:
    """Forums swap emoji for pictures and keep the character in `alt`."""
    alt = attribute(image, "alt")
    return alt if 0 < len(alt) <= 12 and unicodedata.category(alt[0]) == "So" else ""


def _lines(pieces: list[str]) -> str:
    return "\n".join(filter(None, map(clean, "".join(pieces).split("\n"))))
