from django.urls import reverse
from playwright.sync_api import expect

from models_app.llm.models import LlmEndpoint
from moderation import cases
from tests.llm_server import LLMServer
from tests.moderation.support import HARMLESS, HATEFUL
from tests.support import make_posts


def test_keys_decide_copies_undo_and_send_a_reply_only_when_ticked(page_as, project, monkeypatch):
    for post in make_posts(project, [HATEFUL, f"{HATEFUL}!!", HARMLESS]):
        cases.report_post(project, post, reporter="a")
    LlmEndpoint.objects.create(project=project, model="loopback-chat")
    page = page_as(project, "moderator")

    def press(keys, status):
        for key in keys:
            page.keyboard.press(key)
        expect(page.locator("#status")).to_have_text(status)

    def draft():
        page.get_by_role("button", name="Draft counter-speech").click()
        expect(page.get_by_label("Your reply")).to_have_value("They are people.")
        page.keyboard.type(" Be kind.")
        page.keyboard.press("Escape")

    def decisions():
        decided = project.cases.filter(state="decided").order_by("pk")
        return list(decided.values_list("decision__action", "decision__policy", "decision__note", "decision__reply"))

    with LLMServer(answer=lambda post: "They are people.") as llm:
        monkeypatch.setenv("OPENAI_BASE_URL", llm.url)
        page.goto(reverse("review", args=[project.pk]))
        page.get_by_role("button", name="I understand").click()
        expect(page.locator("#text")).to_have_text(HATEFUL)
        page.get_by_text("Reply to the author").click()
        draft()
        press(["c", "n", *"work 1", "Enter", "r", " "], "You chose to remove. Give the reason, or choose again.")
        press("2", "Removed: 2 posts.")
        assert decisions() == [("remove", "threat", "work 1", "")] * 2

        press(["Backspace"], "Undone.")
        assert decisions() == []
        draft()
        page.get_by_label("Send this reply").check()
        press("w1", "Warned.")
    press("e1", "Escalated.")
    press(" ", "Kept.")
    assert decisions() == [("warn", "hate", "", "They are people. Be kind."), ("keep", "no-breach", "", "")]
