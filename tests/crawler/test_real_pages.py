import json
import re

import pytest

from crawler.parsing.pages import decode, parse_categories, parse_page
from crawler.parsing.presets import preset_for, suggest_engine

COUNTS = {"phpbb": 4, "vbulletin": 4, "xenforo": 3, "discourse": 1}
# The list of expected posts leaves out the last sentence of this post, which the page does show.
CUT_SHORT = {("phpbb-3", 2)}


@pytest.fixture
def read(shared_data):
    return lambda name: decode((shared_data / "forum-pages" / name).read_bytes())


def letters(text):
    return re.sub(r"\W", "", text)


@pytest.mark.parametrize("name", [f"{engine}-{n + 1}" for engine, count in COUNTS.items() for n in range(count)])
def test_a_real_page_gives_its_expected_posts(read, name):
    engine, markup, expected = name.split("-")[0], read(f"{name}.html"), json.loads(read(f"{name}.expected.json"))
    page = parse_page(markup, expected["url"], preset_for(engine))
    assert suggest_engine(markup) == engine
    assert page.place.thread.isdigit() and page.place.title and page.place.subforum and not page.warnings
    for position, (ours, theirs) in enumerate(zip(page.posts, expected["posts"], strict=True), 1):
        lines = ours.text.splitlines()[: -1 if (name, position) in CUT_SHORT else None]
        assert all(letters(line) in letters(theirs["text"]) for line in lines)
        assert ours.position == position and ours.author and ours.time
    # Theirs also hold signatures and the headings of quotes.
    kept = sum(len(letters(post.text + post.quoted)) for post in page.posts)
    assert kept > 0.85 * sum(len(letters(post["text"])) for post in expected["posts"])


def test_flashback_is_utf8_whatever_it_declares(read):
    page = parse_page(read("flashback-old.html"), "", preset_for("flashback"))
    assert [post.position for post in page.posts] == [1, 2, 3, 4, 5]
    assert "ä" in page.posts[1].text and not any("Ã" in post.text for post in page.posts)


def test_discourse_api(read):
    def parse(name):
        return parse_page(read(f"discourse-api/{name}.json"), "https://forum.test/latest.json", preset_for("discourse"))

    assert [post.position for post in parse("topic").posts] == [1, 3, 14]  # The second is a notice about pinning.
    assert [post.url for post in parse("topic_posts").posts] == ["https://forum.test/t/57/2"]
    assert len(parse("posts_latest").posts) == 4
    assert parse("latest").next == "https://forum.test/latest.json?page=1"
    assert parse("category_topics").threads[0] == "https://forum.test/t/5.json"
    assert len(parse("categories").forums) == len(parse_categories(read("discourse-api/categories.json"))) == 3
