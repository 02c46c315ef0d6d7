"""The annotate screen, in a real browser."""

import pytest
from django.contrib.sessions.models import Session
from playwright.sync_api import expect

from annotation.models import Annotation, Revision, Skip
from annotation.posts import NewPost
from tests.browsing import accessibility_faults
from tests.queue.support import make_batch
from tests.support import HOSTILE, PASSWORD, make_posts, make_project, set_gold

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def open_desk(page_as):
    def open_on(project, posts=5, **device):
        made = make_posts(project, posts) if posts else []
        if made:
            make_batch(project, made)
        page = page_as(project, "annotator", **device)
        page.goto(f"/p/{project.pk}/annotate/")
        page.get_by_role("button", name="I understand").click()
        expect(page.locator("#text")).to_be_visible()
        return page

    return open_on


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def showing(page, number):
    expect(page.locator("#text")).to_contain_text(f"number {number}.")


def test_all_14_fields_fit_the_screen_and_keys_drive_the_rule(open_desk):
    thread = [NewPost(str(n), f"Long post number {n}. " + "Words and more words. " * 20, thread="t") for n in range(5)]
    page = open_desk(make_project("forum14"), thread)
    press(page, "Enter")
    expect(page.get_by_role("status")).to_contain_text("Nothing is marked")
    for number in range(3):
        press(page, "Space")
        showing(page, number + 1)
    expect(page.locator(".earlier")).to_have_count(3)
    press(page, "a", "a", "o", "2", "w", "Shift+W", "Shift+W")
    expect(page.locator(".verdicts")).to_contain_text("hate Aggressive, and negative to foreigners")
    expect(page.locator(".field-guidance")).to_contain_text("speak ill of")
    for part in [*page.locator(".question").all(), page.locator("#text"), page.get_by_role("button", name="Skip")]:
        expect(part).to_be_in_viewport(ratio=1)
    assert page.locator(".question").count() == 14
    assert page.evaluate("document.documentElement.scrollHeight") <= 900
    assert accessibility_faults(page) == []
    press(page, "Enter")
    showing(page, 4)
    marked = {name: code for name, code in Annotation.objects.latest("pk").answers.items() if code}
    assert marked == {"aggressiveness": 2, "foreigner_attitude": 2, "party_politics_negative": 7}


@pytest.mark.parametrize(("width", "height"), [(820, 1180), (1180, 820)])
def test_a_tablet_keeps_the_post_and_save_in_sight_and_needs_no_keys(open_desk, width, height):
    thread = [NewPost(str(n), f"Long post number {n}. " + "Words and more words. " * 10, thread="t") for n in range(4)]
    tablet = {"viewport": {"width": width, "height": height}, "has_touch": True, "is_mobile": True}
    page = open_desk(make_project("forum14"), thread, **tablet)
    for number in range(3):
        page.get_by_role("radio", name="fully").tap()
        page.get_by_role("button", name="Save").tap()
        showing(page, number + 1)
    for part in [page.locator("#text"), page.locator(".question").first, page.get_by_role("button", name="Save")]:
        expect(part).to_be_in_viewport(ratio=1)
    assert page.locator("kbd:visible").count() == 0
    assert [each.answers["sarcasm_irony"] for each in Annotation.objects.all()] == [2, 2, 2]


def test_undo_skip_not_applicable_and_a_held_key(open_desk):
    page = open_desk(make_project())
    page.keyboard.down("Space")
    showing(page, 1)
    page.keyboard.down("Space")
    page.keyboard.up("Space")
    press(page, "Backspace")
    showing(page, 0)
    press(page, "h", "Enter")
    showing(page, 1)
    press(page, ".")
    showing(page, 2)
    press(page, "Backspace")
    showing(page, 1)
    press(page, "-")
    showing(page, 2)
    assert [each.answers for each in Annotation.objects.order_by("pk")] == [{"hate": 1}, None]
    assert (Revision.objects.count(), Skip.objects.count()) == (3, 0)
    page.get_by_role("link", name="My answers").click()
    page.get_by_role("link", name="Correct").last.click()
    showing(page, 0)
    expect(page.get_by_role("radio", name="1 hate")).to_be_checked()


def test_a_conditional_field_appears_and_takes_two_digits_and_text(open_desk):
    page = open_desk(make_project("imsypp"), [HOSTILE, "Post number 1."])
    expect(page.locator("#text")).to_contain_text("<img src=x")
    expect(page.get_by_role("radiogroup", name="Target")).to_be_hidden()
    press(page, "2", "Enter")
    expect(page.get_by_role("status")).to_contain_text("“Target” needs an answer")
    press(page, "t", "1", "2", "n")
    page.keyboard.type("stamp collectors")
    press(page, "Enter")
    showing(page, 1)
    assert Annotation.objects.get().answers == {"type": 2, "target": 12, "target_note": "stamp collectors"}
    assert page.evaluate("window.hacked") is None


def test_a_reply_that_is_lost_on_the_way_is_retried_and_stored_once(open_desk):
    page = open_desk(make_project())
    page.route("**/step/", lambda route: (route.fetch(), route.abort()), times=1)
    press(page, "h", "Enter")
    expect(page.get_by_role("status")).to_contain_text("Not saved yet")
    showing(page, 1)
    assert [each.answers for each in Revision.objects.all()] == [{"hate": 1}]


def test_an_answer_waits_while_its_author_signs_in_again(open_desk):
    page = open_desk(make_project())
    Session.objects.all().delete()
    press(page, "h", "Enter")
    with page.expect_popup() as opened:
        page.get_by_role("link", name="Sign in in a new tab").click()
    assert not Annotation.objects.exists()
    opened.value.get_by_label("Username").fill(page.user.username)
    opened.value.get_by_label("Password").fill(PASSWORD)
    opened.value.get_by_role("button", name="Sign in").click()
    showing(page, 1)
    assert Annotation.objects.get().answers == {"hate": 1}


def test_blur_holds_the_first_key_and_a_break_is_suggested(open_desk):
    page = open_desk(make_project(blur=True, break_minutes=30))
    expect(page.locator("#text")).to_have_css("filter", "blur(7px)")
    press(page, "Space")
    expect(page.locator("#text")).to_have_css("filter", "none")
    assert not Annotation.objects.exists()
    page.evaluate("sessionStorage.lastWork = Date.now(); sessionStorage.workingSince = Date.now() - 31 * 60000")
    press(page, "Space")
    expect(page.get_by_role("heading", name="Time for a break")).to_be_visible()


def test_the_training_round_gives_feedback(open_desk):
    project = make_project()
    posts = make_posts(project, 2)
    set_gold(project, dict.fromkeys(posts, {"hate": 1}))
    make_batch(project, posts, purpose="training")
    page = open_desk(project, posts=0)
    press(page, "Space")
    expect(page.locator("#banner")).to_contain_text("differ from yours: Hate speech: hate")
    press(page, "Enter")
    showing(page, 1)
