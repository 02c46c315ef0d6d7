import pytest
from django.db import connection
from hypothesis import given
from hypothesis import strategies as st

from annotation import sql
from annotation.browse.filters import PostFilter
from annotation.browse.models import SearchText
from annotation.browse.search import install_index
from annotation.browse.words import marked, parse_query, words_of
from annotation.core.errors import UserError
from annotation.posts import delete_posts
from tests.support import make_posts, make_project

TEXTS = {
    "hår": "Hon har långt HÅR, säger Åsa.",
    "har": "Vi har inget att dölja",
    "decomposed": "O\u0308verallt i Go\u0308teborg",
    "dutch": "'s Ochtends zo’n geïrriteerde moslims in België",
    "ligature": "Het Ĳsselmeer",
    "slovene": "Čefurji in Đuro že spet",
    "arabic": "قال المُسْلِمُونَ: إنَّ السلامَ خير",
    "stretched": "مســلم واحد",
    "english": "Don't say (((that))) - it is 100% wrong_headed",
    "reversed": "say don't",
    "chinese": "我喜欢北京烤鸭",
    "emoji": "look🐒🐒here",
    "hidden": "ver\u200bmin",
    "long": "x" * 5000 + " end",
    "empty": "?!",
}
SEARCHES = {
    "hår": ["hår"],
    '"har"': ["hår", "har"],
    "åSA": ["hår"],
    "asa": [],
    "göteborg överallt": ["decomposed"],
    "zo'n belgie": ["dutch"],
    "geirriteerd": ["dutch"],
    "moslim": ["dutch"],
    '"moslim"': [],
    "ijsselmeer": ["ligature"],
    "cefur duro ŽE": ["slovene"],
    "مسلم": ["arabic", "stretched"],
    '"ان السلام"': ["arabic"],
    "don't": ["english", "reversed"],
    "“don’t say”": ["english"],
    "don't -wrong": ["reversed"],
    'say -"don\'t say"': ["reversed"],
    "långt OR dölja": ["hår", "har"],
    "har dölja OR 北京": ["har"],
    "北京": ["chinese"],
    "京北": [],
    "🐒": ["emoji"],
    "vermin": ["hidden"],
    "(((": ["english"],
    "?! OR (((": ["english", "empty"],
    "%": ["english"],
    "_": ["english"],
    "-": ["english"],
    "x" * 600: ["long"],
    '"unclosed NEAR(a b) AND * : ^ \\': [],
}


def found(project, query):
    return set(PostFilter(q=query).posts(project).values_list("text", flat=True))


def test_search_finds_words_in_any_language_and_punctuation(project):
    make_posts(project, list(TEXTS.values()))
    make_posts(make_project(name="another"), ["hår " * 3])
    names = {text: name for name, text in TEXTS.items()}
    results = {query: {names[text] for text in found(project, query)} for query in SEARCHES}
    assert results == {query: set(expected) for query, expected in SEARCHES.items()}


def test_any_text_finds_the_post_that_holds_it(project):
    @given(st.text(st.characters(exclude_categories=["Cs"], exclude_characters='\0"“”„«»'), min_size=1, max_size=12))
    def check(text):
        make_posts(project, [text])
        assert text in found(project, f'"{text}"')
        found(project, text)

    check()


def test_a_deleted_post_leaves_the_index(project):
    gone, kept = make_posts(project, ["a secret name", "a public name"])
    delete_posts(project, [gone.pk])
    assert found(project, "name") == {kept.text}
    assert list(SearchText.objects.values_list("words", flat=True)) == ["a public name"]
    if connection.vendor == "sqlite":
        assert sql.rows("SELECT rowid FROM annotation_search('secret')") == []


@pytest.mark.django_db(transaction=True)
def test_the_index_survives_a_table_rebuild_and_takes_in_missing_posts():
    project = make_project()
    first, second = make_posts(project, ["first apple", "second apple"])
    SearchText.objects.filter(post=second).delete()
    if connection.vendor == "sqlite":
        with connection.schema_editor() as editor:
            editor._remake_table(SearchText)
    install_index()
    install_index()
    assert found(project, "apple") == {first.text, second.text}
    delete_posts(project, [first.pk])
    if connection.vendor == "sqlite":
        assert sql.rows("SELECT rowid FROM annotation_search('apple')") == [(second.pk,)]


def test_marking_keeps_the_text_whole():
    pieces = marked("Twee Moslims, één kerk", parse_query("moslim een -kerk"))
    assert "".join(text for text, _ in pieces) == "Twee Moslims, één kerk"
    assert [text for text, hit in pieces if hit] == ["Moslims,", "één"]


@given(st.text(st.characters(exclude_categories=["Cs"])))
def test_words_hold_nothing_that_a_query_language_reads(text):
    assert not set(words_of(text)) & set("\"'\\%_*:&|()\0")


def test_an_endless_search_is_refused():
    with pytest.raises(UserError, match="50 words"):
        parse_query("word " * 51)
