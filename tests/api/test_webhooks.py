import openai
import pytest
from django.urls import reverse
from django.utils import timezone

from api import webhooks
from api.models import Delivery
from moderation import cases
from tests.api.receiver import receiver
from tests.moderation.support import Forum, rule, step
from tests.support import make_posts


@pytest.fixture
def forum(project, settings):
    settings.ALLOW_PRIVATE_ADDRESSES = True
    with receiver() as server:
        server.webhook = project.webhooks.create(url=server.url, secret=webhooks.new_secret())
        yield server


@pytest.fixture
def case(project):
    return cases.report_post(project, make_posts(project, ["The post's words"])[0], reporter="a")


def test_events_are_signed_and_say_which_decision_stands(project, forum, case, client_as):
    first, second = (client_as(project, "moderator", name) for name in ("first", "second"))
    project.webhooks.create(url=forum.url, secret=webhooks.new_secret(), domain="another forum")
    rule(first, case, "escalate")
    step(first, project, "undo")
    rule(first, case, note="Between us", reply="Please be civil")
    cases.appeal(project, case.pk, statement="")
    rule(second, case, "keep", "no-breach")
    step(second, project, "undo")
    webhooks.send_due(forum.webhook.pk)

    told = [(event["type"], event["decision"]["action"]) for event in forum.events]
    assert told == [("case.decided", "remove"), ("case.decided", "keep"), ("case.undone", "remove")]
    assert Delivery.objects.count() == 3
    assert [event["id"] for event in Forum(project).get("/decisions").json()["items"]] == [
        e["id"] for e in forum.events
    ]
    body, headers = forum.requests[0]
    assert b"Please be civil" in body and not any(text in body for text in (b"Between us", b"first", b"words"))
    verify = openai.OpenAI(api_key="unused", base_url=forum.url, webhook_secret=forum.webhook.secret).webhooks
    verify.verify_signature(body, headers)
    with pytest.raises(openai.InvalidWebhookSignatureError):
        verify.verify_signature(body.replace(b"remove", b"keep"), headers)


def test_retries_keep_a_posts_events_in_order(project, forum, case, client_as):
    moderator, forum.status = client_as(project, "moderator"), 500
    rule(moderator, case)
    step(moderator, project, "undo")
    webhooks.send_due(forum.webhook.pk)
    forum.status = 200
    webhooks.send_due(forum.webhook.pk)
    assert len(forum.requests) == 1

    Delivery.objects.update(due=timezone.now())
    webhooks.send_due(forum.webhook.pk)
    assert [event["type"] for event in forum.events] == ["case.decided", "case.undone"]
    assert forum.events[1]["decision"] is None
    assert forum.requests[0][1]["webhook-id"] == forum.requests[1][1]["webhook-id"]


def test_a_delivery_that_gave_up_is_logged_and_can_be_sent_again(project, forum, case, client_as):
    admin, forum.status = client_as(project, "admin"), 503
    rule(admin, case)
    while Delivery.objects.filter(state="waiting").update(due=timezone.now()):
        webhooks.send_due(forum.webhook.pk)
    assert admin.get(forum.webhook.get_absolute_url()).content.count(b"HTTP 503") == len(webhooks.RETRY_AFTER) + 1
    forum.status = 200
    for action, delivered in (("pause", 0), ("resend", 0), ("resume", 1)):
        admin.post(reverse("change_webhook", args=[project.pk, forum.webhook.pk]), {"action": action})
        webhooks.send_due(forum.webhook.pk)
        assert len(forum.events) == delivered


def test_a_private_address_is_refused_by_default(project, client_as):
    admin = client_as(project, "admin")
    for url in ("ftp://forum.test/", "https://name:secret@forum.test/", "http://[", "forum"):
        assert admin.post(reverse("webhooks", args=[project.pk]), {"url": url}).context["form"].errors
    with receiver() as own_server:
        admin.post(reverse("webhooks", args=[project.pk]), {"url": own_server.url})
        arrived, outcome = webhooks.send_test(project.webhooks.get())
    assert not arrived and "private or loopback" in outcome and not own_server.requests
