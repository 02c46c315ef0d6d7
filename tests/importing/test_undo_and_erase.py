from datetime import timedelta

import pytest
from django.core.files.base import ContentFile
from django.urls import reverse
from django.utils import timezone

from annotation.core.errors import UserError
from annotation.exporting.services import Order, start_export
from annotation.importing import loading, services, undoing
from annotation.importing.models import Import
from annotation.jobs.running import Cancelled
from annotation.models import Job, Skip
from annotation.people.services import add_member
from annotation.posts import NewPost, add_posts, post_count
from moderation.cases import report_post
from tests.files_support import judgements, labels
from tests.queue.support import give, take, work
from tests.support import make_member, make_posts, make_project, vote

LABELLED = ("--gold", "gold", "--raters", "ann", "--prediction", "m=score")
CONTENT = "id,text,gold,ann,score\n" + "".join(f"{n},post {n},1,0,0.5\n" for n in range(5))


def state(project):
    posts = list(project.posts.order_by("pk").values_list("external_id", "meta"))
    others = project.runs.count(), project.annotators.count(), Skip.objects.count(), post_count(project)
    return posts, labels(project), judgements(project), others


def test_undo_restores_the_project_as_it_was(project, load, run_jobs):
    load(project, "id,text,gold,ann\n0,post 0,0,1\n1,post 1,,\n2,post 2,,\n", *LABELLED[:4])
    before = state(project)
    content = "id,text,gold,ann,score,site\n0,post 0,1,0,0.5,x\n1,post 1,1,1,,\n2,post 2,,skip,,\n9,new,1,1,0.1,\n"
    load(project, content, *LABELLED, "--replace")
    first, second = project.imports.order_by("pk")
    with pytest.raises(UserError, match="Undo that one first"):
        undoing.start_undo(first)
    for record, expected in ((second, before), (first, ([], {}, {}, (0, 0, 0, 0)))):
        undoing.start_undo(record)
        run_jobs()
        assert state(project) == expected
    assert set(project.imports.values_list("state", flat=True)) == {"undone"}


def test_imported_votes_fill_slots_and_undoing_frees_them(project, load, run_jobs):
    load(project, CONTENT)
    kim = make_member(project, "annotator")
    give(project, kim, take(project, kim))
    load(project, CONTENT, "--raters", "ann")
    assert work(project, kim) == []
    undoing.start_undo(project.imports.latest("pk"))
    run_jobs()
    assert len(work(project, kim)) == 4


def test_posts_that_a_later_file_or_crawl_holds_too_stay_without_the_undone_labels(project, load, run_jobs):
    load(project, CONTENT.replace("1,post 1,1,0", "1,post 1,1,skip"), *LABELLED)
    load(project, "id,text\n1,post 1\n2,post 2\n")
    add_posts(project, [NewPost("2", "post 2"), NewPost("3", "post 3")], origin="crawl:1")
    load(project, "id,score\n4,0.5\n", "--prediction", "later=score")
    first, second, _ = project.imports.order_by("pk")
    for record, staying in ((first, "1234"), (second, "234")):
        undoing.start_undo(record)
        run_jobs()
        assert state(project) == ([(name, {}) for name in staying], {}, {}, (1, 0, 0, len(staying)))


def test_an_undone_file_no_longer_holds_an_earlier_files_posts(project, load, run_jobs):
    for _ in range(2):
        load(project, CONTENT, *LABELLED[:4])
    first, second = project.imports.order_by("pk")
    before = state(project)
    with pytest.raises(UserError, match="Undo that one first"):
        undoing.start_undo(first)
    for record, expected in ((second, before), (first, ([], {}, {}, (0, 0, 0, 0)))):
        undoing.start_undo(record)
        run_jobs()
        assert state(project) == expected


def test_no_undo_once_somebody_has_annotated(project, load):
    load(project, CONTENT)
    vote(project, "kim", {project.posts.first(): {"hate": 1}})
    with pytest.raises(UserError, match="1 of its posts has been annotated"):
        undoing.start_undo(project.imports.get())


def test_an_undo_takes_no_post_from_moderation(project, load, run_jobs):
    load(project, CONTENT)
    undoing.start_undo(record := project.imports.get())
    case = report_post(project, project.posts.first(), reporter="a")
    assert "1 of its posts has been reported" in undoing.obstacle(record)
    run_jobs()
    assert list(project.posts.all()) == [case.post]


def test_an_answer_given_while_the_undo_waits_is_not_lost(project, load, run_jobs):
    load(project, CONTENT)
    undoing.start_undo(project.imports.get())
    vote(project, "kim", {project.posts.first(): {"hate": 1}})
    run_jobs()
    assert (project.posts.count(), project.annotations.count()) == (1, 1)


@pytest.mark.parametrize(("fault", "seen"), [(OSError, OSError), (Cancelled, KeyboardInterrupt)])
def test_an_import_that_stops_half_way_takes_itself_back(project, load, monkeypatch, fault, seen):
    def stop(self, step, start, end, rows):
        if rows > 2:
            assert project.posts.count() == 4
            raise fault

    monkeypatch.setattr("annotation.importing.staging.BATCH_ROWS", 2)
    monkeypatch.setattr(loading.Loader, "_progress", stop)
    with pytest.raises(seen):
        load(project, CONTENT, *LABELLED)
    assert state(project) == ([], {}, {}, (0, 0, 0, 0))


def test_a_killed_import_is_cleared_away(project, load, run_jobs):
    load(project, CONTENT, *LABELLED)
    project.imports.update(state=Import.State.WRITING)
    project.jobs.update(state=Job.State.FAILED)
    undoing.clear_interrupted()
    run_jobs()
    assert state(project) == ([], {}, {}, (0, 0, 0, 0))
    assert project.imports.get().state == "draft"


def test_importing_again_after_a_kill_loses_nothing_to_the_clearing(project, load, run_jobs):
    load(project, CONTENT, *LABELLED)
    before = state(project)
    project.imports.update(state=Import.State.WRITING)
    project.jobs.update(state=Job.State.RUNNING, heartbeat=timezone.now() - timedelta(minutes=5))
    assert load(project, CONTENT, *LABELLED)["created"] == 5
    undoing.clear_interrupted()
    run_jobs()
    assert state(project) == before


def test_erasing_an_author_everywhere(project, load, client_as, run_jobs, settings):
    second, foreign = make_project(name="second"), make_project(name="foreign")
    client = client_as(project, "admin")
    add_member(second, client.user, "admin")
    content = (
        "id,text,author,thread,gold,ann,score\n1,Words to be forgotten,Kim,t,1,1,0.9\n2,Other words,Bo,t,0,0,0.1\n"
    )
    for each in (project, second, foreign):
        load(each, content, *LABELLED)
    quotes = ["Kim wrote: Words to be forgotten", "Other words, quoted"]
    make_posts(project, [NewPost(f"q{n}", "A reply", thread="t", quoted=quote) for n, quote in enumerate(quotes)])
    start_export(project, Order("posts"))
    services.receive(project, ContentFile(content.encode(), "waiting.csv"))
    run_jobs()

    url = reverse("erase_author", args=[project.pk])
    traces = client.post(url, {"author": "Kim"}).context["traces"]
    assert [(trace.project, trace.posts) for trace in traces] == [(project, 1), (second, 1)]
    assert project.posts.count() == 4
    client.post(url, {"author": "Kim", "erase": "", "trace": [f"{t.project.pk}:{t.pseudonym}" for t in traces]})
    run_jobs()

    assert [each.posts.filter(external_id="1").count() for each in (project, second, foreign)] == [0, 0, 1]
    assert (project.annotations.count(), project.runs.get().predictions.count()) == (1, 1)
    assert list(project.posts.exclude(quoted="").values_list("quoted", flat=True)) == quotes[1:]
    assert not any(path.is_file() for path in settings.MEDIA_ROOT.rglob("*"))
    assert "Kim" not in str([*project.jobs.values(), *project.audit_entries.values()])
    assert load(project, content, *LABELLED)["created"] == 0
