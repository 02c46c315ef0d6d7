"""A BeautifulSoup tree of just the parts of a page that some selector may want.

Making soup objects and trying selectors on them is most of a crawl's work, and most of a forum page is menus and
member details. So lxml's cheap tree is indexed first, to rule out the elements that cannot match.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import soupsieve
from bs4 import BeautifulSoup, Tag
from lxml import etree
from soupsieve.css_types import Selector

Element = Any  # One of lxml's.
# Sibling combinators and pseudo-classes can depend on any element, so they get the whole page.
SEES_SIBLINGS = re.compile(r"[+~:]")


class Document:
    def __init__(self, markup: str, wanted: Iterable[str]) -> None:
        """The soup holds whatever the `wanted` selectors may match, with its content and its ancestors."""
        self._roots = _parse(markup)
        # Elements by tag name, by `.class` and by `[attribute`.
        self._index: dict[str, set[Element]] = defaultdict(set)
        self._order: dict[Element, int] = {}
        self._found: dict[str, set[Element]] = {}
        self._tags: dict[Element, Tag] = {}
        self.soup = BeautifulSoup("", "lxml", multi_valued_attributes=None)
        self._make_index()
        found = (self._roots if SEES_SIBLINGS.search(css) else self._candidates(css) for css in wanted)
        self._make_soup(set().union(*found))

    def select(self, css: str) -> list[Tag]:
        """The same as `soup.select(css)`; an empty selector matches nothing."""
        elements = sorted(self._candidates(css) & self._tags.keys(), key=self._order.__getitem__)
        return soupsieve.filter(css, [self._tags[element] for element in elements]) if elements else []

    def _make_index(self) -> None:
        for position, element in enumerate(element for root in self._roots for element in root.iter()):
            self._order[element] = position
            self._index[element.tag].add(element)
            for name, value in element.items():
                self._index["[" + name].add(element)
                if name == "class":
                    for word in value.split():
                        self._index["." + word].add(element)

    def _candidates(self, css: str) -> set[Element]:
        if css not in self._found:
            self._found[css] = set().union(*map(self._meeting, _needs(css)))
        return self._found[css]

    def _meeting(self, need: "_Need") -> set[Element]:
        elements = self._having(need.own)
        for keys in need.ancestors:
            if elements:
                elements &= {inner for outer in self._having(keys) for inner in outer.iterdescendants()}
        return elements

    def _having(self, keys: list[str]) -> set[Element]:
        return set.intersection(*(self._index[key] for key in keys)) if keys else set(self._order)

    def _make_soup(self, whole: set[Element]) -> None:
        outline = set(self._roots)
        for element in whole:
            while (element := element.getparent()) not in outline and element is not None:
                outline.add(element)
        soup = self.soup
        for root in self._roots:
            inside = None  # The outermost open element whose content is wanted.
            walk = etree.iterwalk(root, events=("start", "end"))
            for event, element in walk:
                if inside is None and element not in outline and element not in whole:
                    walk.skip_subtree()
                elif event == "start":
                    inside = element if inside is None and element in whole else inside
                    if tag := soup.handle_starttag(element.tag, None, None, dict(element.items())):
                        self._tags[element] = tag
                    if inside is not None and element.text:
                        soup.handle_data(element.text)
                else:
                    soup.handle_endtag(element.tag)
                    inside = None if element is inside else inside
                    if inside is not None and element.tail:
                        soup.handle_data(element.tail)


def _parse(markup: str) -> list[Element]:
    """The root elements: markup after a stray </html> gets one of its own."""
    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    root = etree.fromstring(markup.encode(errors="ignore") or b"<html>", parser)
    if any(error.type_name == "ERR_RESOURCE_LIMIT" for error in parser.error_log):
        raise RecursionError  # lxml has stopped reading, and would pass the rest of the page over in silence.
    return [] if root is None else [root, *root.itersiblings()]


@dataclass(frozen=True)
class _Need:
    """The index keys without which an element cannot match a selector."""

    own: list[str]
    ancestors: list[list[str]]


@lru_cache(maxsize=512)
def _needs(css: str) -> list[_Need]:
    alternatives: Iterable[object] = soupsieve.compile(css).selectors if css else []
    return [_Need(_keys(one), _ancestor_keys(one)) for one in alternatives if isinstance(one, Selector)]


def _keys(selector: Selector) -> list[str]:
    keys = ["." + name for name in selector.classes]
    keys += ["[" + attribute.attribute.lower() for attribute in selector.attributes if not attribute.inverse]
    if selector.ids:
        keys.append("[id")
    if selector.tag and selector.tag.name != "*":
        keys.append(selector.tag.name.lower())
    return keys


def _ancestor_keys(selector: Selector) -> list[list[str]]:
    found = []
    for other in selector.relation:
        if isinstance(other, Selector):
            # A bare tag name, such as `div`, rules out too little to pay for the search.
            if other.rel_type in (" ", ">") and (other.classes or other.ids or other.attributes):
                found.append(_keys(other))
            found += _ancestor_keys(other)
    return found


def attribute(tag: Tag, name: str) -> str:
    return str(tag.attrs.get(name, ""))


def nearest(tag: Tag | None, identities: set[int]) -> Tag | None:
    """The tag itself or its closest ancestor among `identities`. Tags compare by content, hence `id()`."""
    while tag is not None and id(tag) not in identities:
        tag = tag.parent
    return tag
