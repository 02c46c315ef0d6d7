from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from bs4 import BeautifulSoup

from annotation.core.errors import UserError
from benchmarks.forum import Forum
from crawler.parsing.document import Document
from crawler.parsing.pages import UnreadablePage, parse_page
from crawler.parsing.presets import PRESETS, SELECTORS, preset_for, suggest_engine
from crawler.parsing.times import TimeReader

CUSTOM = preset_for("custom", {"post": ".box", "body": ".words", "author": ".by"})
PAGES = {
    "phpbb": """<body id="phpbb"><div class="post" id="p7"><p class="author">by <strong><a href="u">Ann</a></strong> »
        <time datetime="2020-03-04T15:06:00">x</time></p><div class="content"><blockquote><div><cite>Bo wrote:</cite>
        theirs</div></blockquote>mine</div><div class="signature">sig</div></div><li class="next"><a href="/2">""",
    "vbulletin": """<table id="post7"><tr><td class="thead"><a name="post7"></a>2020-03-04, 03:06 PM</td></tr><tr><td>
        <a class="bigusername">Ann</a><div id="post_message_7"><div style="margin:20px; margin-top:5px">
        <div class="smallfont">Quote:</div><table><tr><td class="alt2"><div>Originally Posted by Bo</div>
        <div style="font-style:italic">theirs</div></td></tr></table></div>mine</div><div>___ sig</div></td></tr>
        </table><a rel="next" href="/2">""",
    "xenforo": """<html id="XF"><article class="message" data-author="Ann" id="js-post-7"><div
        class="message-attribution"><time datetime="2020-03-04T15:06:00">x</time></div><article class="message-body">
        <div class="bbWrapper"><blockquote class="bbCodeBlock--quote"><div class="bbCodeBlock-title">Bo said:</div>
        theirs<div class="bbCodeBlock-expandLink">Click to expand</div></blockquote>mine</div></article><aside
        class="message-signature"><div class="bbWrapper">sig</div></aside></article><link rel="next" href="/2">""",
    "flashback": """<div class="post" data-postid="7"><div class="post-heading">2020-03-04, 15:06 <a id="postcount7">1
        </a></div><a class="post-user-username">Ann</a><div class="post_message"><div
        class="post-bbcode-quote-wrapper"><div class="smallfont">Citat:</div><div class="post-bbcode-quote"><div>
        Ursprungligen postat av <strong>Bo</strong></div><div>theirs</div></div></div>mine</div>
        <div class="signature">sig</div></div><ul class="pagination"><li class="next"><a href="/2">""",
    "familjeliv": """<div class="reply" id="reply-7"><div class="message-body"><div class="thread-info"><span
        class="compose_avatar_nick">Ann</span><span class="date">4 mars 2020 15:06</span></div><div class="quote">
        theirs</div>mine</div></div><div class="paginator"><a href="/2">Nästa</a></div>""",
}


def posts_of(markup, url="https://forum.test/t/1"):
    return parse_page(markup, url, CUSTOM).posts


def box(words, extra=""):
    return f'<div class="box" {extra}><b class="by">Ann</b><div class="words">{words}</div></div>'


@pytest.mark.parametrize("engine", PAGES)
def test_own_words_are_kept_apart_from_quotes_and_signatures(engine):
    page = parse_page(PAGES[engine], "https://forum.test/", preset_for(engine))
    [post] = page.posts
    assert (post.text, post.quoted, post.author) == ("mine", "theirs", "Ann")
    assert post.time.isoformat() == "2020-03-04T15:06:00"
    assert post.id.split("-")[-1] == "7"
    assert page.next == "https://forum.test/2"
    assert suggest_engine(PAGES[engine]) == engine


def test_text_keeps_words_lines_and_emoji_but_no_code():
    markup = (
        'un<b>believ</b>able<br>a\n b&nbsp;&lt;i&gt;<script>x()</script><!-- c --><p>\x96<img alt="🐒"><img alt="x">'
    )
    assert posts_of(box(markup))[0].text == "unbelievable\na b <i>\n–🐒"


def test_nested_quotes_are_all_quoted():
    [post] = posts_of(box("a<blockquote>b<blockquote>c</blockquote>d</blockquote>e"))
    assert (post.text, post.quoted) == ("a\ne", "b\nc\nd")


def test_a_post_cannot_steer_the_crawl_or_borrow_a_quoted_date():
    page = parse_page(box('<a rel="next" href="/x">x</a><blockquote><time>2020-01-01</time></blockquote>'), "", CUSTOM)
    assert (page.next, page.posts[0].time) == (None, None)


def test_posts_without_ids_get_ids_that_survive_a_deletion():
    before, after = posts_of(box("a") + box("+1") + box("+1")), posts_of(box("+1") + box("+1"))
    assert len({post.id for post in before}) == 3
    assert [post.id for post in after] == [post.id for post in before[1:]]


def test_ids_that_restart_in_each_thread_do_not_collide():
    one, two = (posts_of(box("a", 'id="post-1"'), f"https://forum.test/t/{thread}")[0] for thread in (1, 2))
    assert one.id != two.id


def test_garbled_letters_give_a_warning():
    assert "garbled" in " ".join(parse_page(box("rÃ¤ka"), "", CUSTOM).warnings)


def test_a_page_that_matches_nothing_warns_and_suggests_an_engine():
    [warning] = parse_page(PAGES["xenforo"], "", preset_for("phpbb")).warnings
    assert "matched no posts" in warning and "xenforo" in warning


@pytest.mark.parametrize("selectors", [{}, {"body": "div["}, {"body": "p::before"}, {"body": "p", "colour": "b"}])
def test_bad_selectors_are_named(selectors):
    with pytest.raises(UserError, match="selector"):
        preset_for("custom", selectors)


@pytest.mark.parametrize(
    ("written", "others", "expected"),
    [
        ("Fri May 08, 2009 12:05 am", [], "2009-05-08T00:05:00"),
        ("05.01.2020 10:03", [], "2020-01-05T10:03:00"),
        ("01-02-2020, 12:30 PM", ["01-13-2020"], "2020-01-02T12:30:00"),
        ("01/02/20 10:00", ["13/01/20"], "2020-02-01T10:00:00"),
        ("01-02-2020, 12:30 PM", [], None),
        ("05.01.20, 10:03", ["13.01.20"], "2020-01-05T10:03:00"),
        ("05.01.20, 10:03", [], None),
        ("1587279671", [], "2020-04-19T07:01:11+00:00"),
        ("3rd March 2019, 14:00", [], "2019-03-03T14:00:00"),
        ("2020-13-45", [], None),
        ("12", [], None),
    ],
)
def test_times(written, others, expected):
    time = TimeReader(PRESETS["vbulletin"], "en", [written, *others]).read(written)
    assert (time and time.isoformat()) == expected


def test_yesterday_is_counted_in_the_forums_zone():
    time = TimeReader(PRESETS["flashback"], "sv", []).read("Igår, 23:23")
    assert (time.date(), time.hour) == (datetime.now(ZoneInfo("Europe/Stockholm")).date() - timedelta(days=1), 23)


def test_the_index_selects_what_beautifulsoup_selects():
    selectors = [getattr(preset, name) for preset in PRESETS.values() for name in SELECTORS]
    selectors += [
        "*",
        "DIV.post > *",
        ":is(p, h3) a",
        "#p1",
        "a:not(.username)",
        "dt + dd",
        "[CLASS~=bg1]",
        "p:hover",
        "a[rel!=next]",
    ]
    for markup in [*PAGES.values(), Forum(3)("/viewtopic.php?t=1").body]:
        soup = BeautifulSoup(markup, "lxml")
        for css in filter(None, selectors):
            ours, theirs = Document(markup, [css]).select(css), soup.select(css)
            assert [(tag.name, tag.text) for tag in ours] == [(tag.name, tag.text) for tag in theirs], css


def test_posts_after_a_stray_end_of_page_or_deep_nesting_are_not_lost():
    markup = box("a") + "</body></html>" + box("<span>" * 1500 + "b") + box("c")
    assert [post.text for post in posts_of(markup)] == ["a", "b", "c"]
    with pytest.raises(UnreadablePage, match="nested too deeply"):
        posts_of(box("<span>" * 5000))
