import re
from pathlib import Path
from types import SimpleNamespace

from api import webhooks
from tests.api.receiver import receiver
from tests.moderation.support import HATEFUL, Forum, rule, step

EXAMPLE = re.findall(r"```python\n(.*?)```", (Path(__file__).parents[2] / "docs/api.md").read_text(), re.DOTALL)[0]


def test_the_twenty_lines_of_the_manual_connect_a_forum(
    live_server, scorer, moderated, client_as, settings, monkeypatch
):
    assert sum(map(bool, EXAMPLE.splitlines())) <= 20
    settings.ALLOW_PRIVATE_ADDRESSES = True
    moderator, post = client_as(moderated, "moderator"), SimpleNamespace(id=812, text=HATEFUL, author=5, thread=40)
    with receiver() as server:
        webhook = moderated.webhooks.create(url=server.url, secret=webhooks.new_secret())
        for name, value in {
            "URL": live_server.url,
            "KEY": Forum(moderated).key,
            "WEBHOOK_SECRET": webhook.secret,
        }.items():
            monkeypatch.setenv(f"WORKBENCH_{name}", value)
        exec(EXAMPLE, forum := {})

        def hear():
            webhooks.send_due(webhook.pk)
            forum["on_webhook"](*server.requests[-1], {"812": post})
            return post.hidden

        forum["on_post"](post)
        forum["on_report"](post, 7, "Look at this")
        rule(moderator, case := moderated.cases.get(flagged=True, report_count=1))
        assert hear()
        step(moderator, moderated, "undo")
        assert not hear()
        rule(moderator, case, "warn")
        forum["on_appeal"](post, "I was joking")
        assert moderated.cases.get().state == "appealed"
        forum["api"].close()
