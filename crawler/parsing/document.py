"""A BeautifulSoup tree with an index, so that a CSS selector is tried on few elements instead of all."""

import warnings
from collections import defaultdict
from functools import lru_cache

import soupsieve
from bs4 import BeautifulSoup, Tag, UnusualUsageWarning

# A post may be a bare URL, and old forums serve XHTML: both are parsed as HTML on purpose.
warnings.filterwarnings("ignore", category=UnusualUsageWarning)


class Document:
    def __init__(self, markup: str) -> None:
        self.soup = BeautifulSoup(markup, "lxml", multi_valued_attributes=None)
        self._tags = [node for node in self.soup.descendants if isinstance(node, Tag)]
        # Positions in `_tags`, by tag name, by `.class` and by `[attribute`.
        self._index: dict[str, list[int]] = defaultdict(list)
        for position, tag in enumerate(self._tags):
            self._index[tag.name].append(position)
            for name, value in tag.attrs.items():
                self._index["[" + name].append(position)
                if name == "class":
                    for word in str(value).split():
                        self._index["." + word].append(position)

    def select(self, css: str) -> list[Tag]:
        """The same as `soup.select(css)`; an empty selector matches nothing."""
        if not css:
            return []
        pattern, alternatives = _plan(css)
        candidates: set[int] = set()
        for own_keys, other_keys in alternatives:
            if all(key in self._index for key in own_keys + other_keys):
                lists = sorted((self._index[key] for key in own_keys), key=len) or [list(range(len(self._tags)))]
                candidates.update(set(lists[0]).intersection(*lists[1:]))
        return pattern.filter(self._tags[position] for position in sorted(candidates))


@lru_cache(maxsize=512)
def _plan(css: str) -> tuple[soupsieve.SoupSieve, list[tuple[list[str], list[str]]]]:
    """For each alternative, the index keys that a match needs on itself and on its ancestors or siblings."""
    pattern = soupsieve.compile(css)
    alternatives = []
    for selector in pattern.selectors:
        if isinstance(selector, soupsieve.css_types.Selector):
            alternatives.append((_keys(selector), _related_keys(selector)))
    return pattern, alternatives


def _keys(selector: soupsieve.css_types.Selector) -> list[str]:
    keys = ["." + name for name in selector.classes]
    keys += ["[" + attribute.attribute.lower() for attribute in selector.attributes]
    if selector.ids:
        keys.append("[id")
    if selector.tag and selector.tag.name != "*":
        keys.append(selector.tag.name.lower())
    return keys


def _related_keys(selector: soupsieve.css_types.Selector) -> list[str]:
    related = [other for other in selector.relation if isinstance(other, soupsieve.css_types.Selector)]
    return [key for other in related for key in _keys(other) + _related_keys(other)]


def attribute(tag: Tag, name: str) -> str:
    return str(tag.attrs.get(name, ""))


def nearest(tag: Tag | None, identities: set[int]) -> Tag | None:
    """The tag itself or its closest ancestor among `identities`. Tags compare by content, hence `id()`."""
    while tag is not None and id(tag) not in identities:
        tag = tag.parent
    return tag
