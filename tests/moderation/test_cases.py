import csv
import io
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection
from django.urls import reverse
from django.utils import timezone

from annotation.posts import NewPost, delete_posts
from models_app.llm.models import LlmEndpoint
from moderation import cases, screening
from moderation.feedback import decision_labels, report_labels
from moderation.models import Case
from moderation.samples import add_sample_cases
from tests.llm_server import LLMServer
from tests.moderation.support import HARMLESS, HATEFUL, configure, rule, screened, step
from tests.support import make_posts, make_project, set_gold, vote
from tests.training.support import fill, seen, train


def reported(project, posts, **report):
    return [cases.report_post(project, post, reporter="a", **report) for post in make_posts(project, posts)]


def test_stored_and_imported_posts_open_cases_only_when_an_admin_asks(moderated, client_as, run_jobs):
    def let_workers_work():
        screening.start_due_screenings()
        screening.start_due_screenings()
        run_jobs()

    admin = client_as(moderated, "admin")
    make_posts(moderated, [HATEFUL])
    let_workers_work()
    assert not moderated.cases.exists()

    admin.post(reverse("screening", args=[moderated.pk]), {"watching": "on", "audit_share": 0})
    hateful, _ = make_posts(moderated, [f"{HATEFUL} today", HARMLESS])
    let_workers_work()
    assert [case.post for case in moderated.cases.all()] == [hateful]

    admin.post(reverse("open_backlog", args=[moderated.pk]), {"limit": 5})
    run_jobs()
    scores = moderated.runs.get().predictions.exclude(post=hateful).order_by("-score").values_list("score", flat=True)
    assert sorted(moderated.cases.exclude(post=hateful).values_list("score", flat=True)) == sorted(scores[:5])


def test_a_random_share_of_unflagged_posts_is_reviewed(moderated):
    configure(moderated, audit_share=0.25)
    drawn = [case for case in screened(moderated, [f"{HARMLESS} {n}" for n in range(400)]) if case]
    assert 55 < len(drawn) < 150
    assert {(case.flagged, case.audit_chance) for case in drawn} == {(False, 0.25)}


def test_threats_come_first_then_reports_then_scores(moderated, client_as):
    plain, violent, twice = screened(moderated, [HATEFUL, f"{HATEFUL}, kill them", f"{HATEFUL} at the market"])
    for reporter in ("a", "b", "b"):
        cases.report_post(moderated, twice.post, reporter=reporter)
    (threat,) = reported(moderated, [HARMLESS], policy="threat")
    moderator, order = client_as(moderated, "moderator"), []
    reply = step(moderator, moderated)
    while "card" in reply:
        order.append(reply["card"]["case"])
        reply = step(moderator, moderated, "skip", case=order[-1])
    assert order == [threat.pk, violent.pk, twice.pk, plain.pk]
    assert twice.post.cases.get().report_count == 2
    assert step(moderator, moderated, "unskip")["card"]["case"] == threat.pk


def test_models_of_threats_and_targets_inform_the_case(scorer, client_as):
    project = make_project("imsypp")
    fill(project, 180, answers=({"type": 0}, {"type": 3, "target": 2}, {"type": 2, "target": 9}))
    for field in ("hate", "type", "target"):
        train(project, field, field=field)
    configure(project, audit_share=0)
    insult, threat = screened(project, ["liars crooks traitors", "the vermin said"])
    assert (insult.urgent, threat.urgent) == (False, True)
    moderator = client_as(project, "moderator")
    found = moderator.post(step(moderator, project)["card"]["evidence"]).json()
    assert "migrants" in found["model"] and "vermin</mark>" in found["text"]
    assert not step(moderator, project)["card"]["evidence"]


def test_two_moderators_never_hold_one_case(transactional_db, project, client_as):
    opened = reported(project, 24)

    def work(client):
        done, reply = [], step(client, project)
        while "card" in reply:
            done.append(reply["card"]["case"])
            reply = step(client, project, "keep", case=done[-1], policy="no-breach")
            assert reply["decided"] == 1
        connection.close()
        return done

    with ThreadPoolExecutor(3) as pool:
        shares = list(pool.map(work, [client_as(project, "moderator", name) for name in "abc"]))
    assert sorted(sum(shares, [])) == [case.pk for case in opened]


def test_an_abandoned_case_returns_and_a_repeated_request_counts_once(project, client_as):
    (case,) = reported(project, 1)
    first, second = (client_as(project, "moderator", name) for name in "ab")
    step(first, project)
    assert "Another moderator" in step(second, project, "take", case=case.pk)["warning"]
    Case.objects.update(held_until=timezone.now() - timedelta(seconds=1))
    assert step(second, project)["card"]["case"] == case.pk
    assert "not saved" in step(first, project, "remove", case=case.pk, policy="hate")["warning"]
    assert "not one of the reasons" in step(second, project, "keep", case=case.pk, policy="hate")["error"]
    for _ in range(2):
        assert step(second, project, "warn", case=case.pk, policy="hate", token="a" * 16)["decided"] == 1
    assert list(case.entries.filter(kind="decided").values_list("actor", "action")) == [("b", "warn")]


def test_near_copies_are_decided_and_undone_together(project, client_as):
    text = "They should all be sent back to where they came from, every single one of them"
    texts = [text, f"{text}!!! 123", text.replace("single", "singel"), text.upper(), "Quite another matter altogether"]
    first, second, third, held, other = reported(project, texts)
    moderator, colleague = (client_as(project, "moderator", name) for name in "ab")
    step(colleague, project, "take", case=held.pk)
    assert "3 near-copies" in step(moderator, project)["card"]["html"]
    assert rule(moderator, first, copies=[second.pk, third.pk, held.pk, other.pk])["decided"] == 3
    assert set(decision_labels(project, "hate")) == {first.post_id, second.post_id, third.post_id}
    card = step(moderator, project, "undo")["card"]
    assert card["case"] == first.pk and "3 near-copies" in card["html"]
    assert decision_labels(project, "hate") == {}
    assert step(moderator, project, "undo")["error"] == "There is nothing to undo."


def test_an_undo_that_one_near_copy_blocks_changes_nothing(project, client_as):
    text = "They should all be sent back to where they came from"
    first, copy = reported(project, [text, f"{text}!!!"])
    moderator = client_as(project, "moderator")
    rule(moderator, first, copies=[copy.pk])
    cases.appeal(project, copy.pk, statement="")
    assert f"case {copy.pk} has moved on" in step(moderator, project, "undo")["warning"]
    first.refresh_from_db()
    assert (first.state, first.decision.action) == ("decided", "remove")


def test_an_appeal_is_not_escalated_to_the_admin_whom_it_is_against(project, client_as):
    (case,) = reported(project, 1)
    moderator = client_as(project, "moderator")
    rule(client_as(project, "admin"), case)
    cases.appeal(project, case.pk, statement="")
    assert "No admin could hear" in rule(moderator, case, "escalate")["error"]
    other = client_as(project, "admin", "another admin")
    rule(moderator, case, "escalate")
    assert step(other, project)["card"]["case"] == case.pk


def test_escalations_go_to_admins_and_appeals_to_a_second_moderator(project, client_as):
    (case,) = reported(project, 1)
    moderator, admin = client_as(project, "moderator"), client_as(project, "admin")
    rule(moderator, case, "escalate", note="A second opinion, please")
    assert step(client_as(project, "moderator", "other"), project)["stop"] == "others"
    assert "A second opinion" in step(admin, project)["card"]["html"]
    rule(admin, case)
    undo = reverse("undo_decision", args=[project.pk, case.decision_id])
    assert moderator.post(undo).status_code == 400

    moderator.post(reverse("appeal_case", args=[project.pk, case.pk]), {"statement": "It was irony"})
    assert admin.post(undo).status_code == 400
    assert step(admin, project)["stop"] == "others"
    assert decision_labels(project, "hate") == {}
    rule(moderator, case, "keep", "counter-speech")
    assert decision_labels(project, "hate") == {case.post_id: 0}
    with pytest.raises(cases.Conflict, match="final"):
        cases.appeal(project, case.pk, statement="Once more")

    admin.post(reverse("undo_decision", args=[project.pk, case.decision_id]))
    case.refresh_from_db()
    assert (case.state, case.decision.action) == ("appealed", "remove")


def test_only_a_new_reporter_reopens_a_post_that_was_kept(project, client_as):
    kept, removed = reported(project, 2)
    moderator = client_as(project, "moderator")
    rule(moderator, kept, "keep", "no-breach")
    rule(moderator, removed)
    assert cases.report_post(project, kept.post, reporter="a") == kept
    assert cases.report_post(project, removed.post, reporter="b") == removed
    assert cases.report_post(project, kept.post, reporter="b") != kept
    with pytest.raises(cases.Conflict, match="newer case"):
        cases.appeal(project, kept.pk, statement="")


def test_feedback_reaches_training_posts_only_and_only_when_asked(moderated, client_as):
    splits = ["train", "test", "validation", "train", "train", "train"]
    posts = [NewPost(f"f{n}", f"{HATEFUL} number {n}", split=split) for n, split in enumerate(splits)]
    *decided, spam, twice, _ = reported(moderated, posts, policy="hate")
    moderator = client_as(moderated, "moderator")
    for case in decided:
        rule(moderator, case)
    rule(moderator, spam, policy="spam")
    for case in (spam, twice):
        cases.report_post(moderated, case.post, reporter="b", policy="threat")
    assert report_labels(moderated, "hate") == {twice.post_id: 1}

    plain, fed = train(moderated), train(moderated, sources=["moderation", "reports"])
    assert seen(fed) - seen(plain) == {decided[0].post_id, twice.post_id}
    assert fed.metrics["test"]["figures"]["f1"]["n"] == plain.metrics["test"]["figures"]["f1"]["n"]
    assert not moderated.annotations.exists()


def test_the_log_is_append_only_and_outlives_an_erased_post(project, client_as):
    (case,) = reported(project, ["The author's own words"])
    moderator = client_as(project, "moderator")
    rule(moderator, case, note="=quoting the author's own words")

    def exported():
        response = moderator.get(reverse("download_moderation_log", args=[project.pk]))
        return list(csv.DictReader(io.StringIO(b"".join(response.streaming_content).decode("utf-8-sig"))))

    assert exported()[-1]["note"].startswith("'=quoting")
    for change in (case.decision.save, case.decision.delete):
        with pytest.raises(TypeError, match="append-only"):
            change()
    delete_posts(project, [case.post_id])
    rows = [(row["event"], row["case"], row["note"]) for row in exported()]
    assert rows == [("opened", str(case.pk), ""), ("reported", str(case.pk), ""), ("decided", str(case.pk), "[erased]")]
    assert b"(erased)" in moderator.get(reverse("moderation_log", args=[project.pk])).content


def test_a_card_shows_the_thread_and_the_authors_cases_but_no_annotation(project, client_as):
    posts = [NewPost(f"t{n}", f"Words of post {n}", thread="t", author="someone") for n in range(2)]
    earlier, case = reported(project, posts, comment="Look at this")
    moderator = client_as(project, "moderator")
    rule(moderator, earlier, "warn", "harassment")
    case.reports.update(created=timezone.now() - timedelta(days=3))
    before = step(moderator, project)["card"]["html"]
    assert all(part in before for part in ("Words of post 0", "1 earlier case", "Harassment", "Look at this"))
    vote(project, "An annotator", {case.post: {"hate": 1}})
    set_gold(project, {case.post: {"hate": 1}})
    assert step(moderator, project)["card"]["html"] == before


def test_a_reported_post_that_was_never_screened_is_not_called_unflagged(moderated, client_as):
    top = moderated.runs.get().predictions.order_by("score").last()
    cases.report_post(moderated, top.post, reporter="a")
    html = step(client_as(moderated, "moderator"), moderated)["card"]["html"]
    assert "not scored" not in html and "not flagged" not in html


def test_the_daily_cap_holds_for_moderators(client_as):
    project = make_project(daily_cap=1)
    case, _ = reported(project, 2)
    assert rule(client := client_as(project, "moderator"), case)["stop"] == "daily_cap"
    assert step(client, project, "undo")["counts"].startswith("0 today")


def test_a_counter_speech_draft_is_not_kept_or_sent(project, client_as, monkeypatch):
    (case,) = reported(project, [HATEFUL])
    moderator, url = client_as(project, "moderator"), reverse("draft_reply", args=[project.pk, case.pk])
    assert moderator.post(url, {}, content_type="application/json").status_code == 400
    with LLMServer(answer=lambda post: "They are people like you.") as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        LlmEndpoint.objects.create(project=project, model="loopback-chat")
        assert moderator.post(url).json() == {"draft": "They are people like you."}
    rule(moderator, case)
    assert case.decision.reply == ""


def test_the_samples_fill_every_page_once(moderated):
    add_sample_cases(moderated)
    entries = moderated.case_log.count()
    add_sample_cases(moderated)
    assert moderated.case_log.count() == entries
    assert set(moderated.cases.values_list("state", flat=True)) == {"open", "decided", "appealed"}
    assert all("model-written" in entry.actor for entry in moderated.case_log.filter(kind__in=["decided", "appealed"]))
