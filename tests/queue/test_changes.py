"""Plans, settings and imports that change while people work."""

import pytest

from annotation.core.scheme_format import parse_scheme, scheme_data
from annotation.labels import refresh_labels
from annotation.models import Gold, Project
from annotation.people.services import set_workload
from annotation.projects.services import save_scheme, save_settings
from annotation.queue.refitting import drop_surplus_slots, requeue
from annotation.queue.services import batch_changed, delete_batch
from annotation.queue.yielding import in_turns
from tests.queue.support import HATE, make_batch, pass_on, take, work
from tests.support import command, make_member, make_posts, make_project, set_gold, vote

pytestmark = pytest.mark.django_db


def setting(posts, people=2, **settings):
    project = make_project(**{"overlap": 2} | settings)
    return project, make_posts(project, posts), [make_member(project, "annotator", f"a{n}") for n in range(people)]


def test_a_label_follows_a_rule_that_changed_while_its_answer_waited():
    project = make_project("imsypp")
    scheme = scheme_data(project.scheme)
    scheme["rules"][0]["any"].pop(0)
    save_scheme(Project.objects.get(), parse_scheme(scheme))
    vote(project, "kim", dict.fromkeys(make_posts(project, 1), {"type": 2, "target": 1}))
    assert project.labels.get().values["hate"] == 0


def test_the_pool_leaves_a_batchs_plan_alone():
    project, posts, (ann, bob) = setting(20)
    make_batch(project, posts, overlap=1)
    assert (len(work(project, ann)), len(work(project, bob)), project.labels.count()) == (20, 0, 20)


def test_the_pool_leaves_a_teams_posts_to_it_until_the_batch_is_deleted():
    project, posts, (ann, bob, outsider) = setting(20, 3)
    batch = make_batch(project, posts[:15], [ann, bob])
    assert len(work(project, outsider)) == 5
    delete_batch(batch)
    assert len(work(project, outsider)) == 15


def test_lowering_the_overlap_labels_the_posts_that_now_have_enough(run_jobs):
    project, _, (ann, _) = setting(20)
    work(project, ann)
    project.overlap = 1
    save_settings(project, ["overlap"], ann)
    run_jobs()
    assert project.labels.count() == 20


def test_an_imported_vote_is_enough_where_the_plan_wants_one():
    project, posts, (ann, _) = setting(20, overlap_share=0.2)
    vote(project, "rater", dict.fromkeys(posts, HATE))
    assert (len(work(project, ann)), project.labels.count()) == (4, 20)


def test_votes_that_are_imported_later_fill_slots_and_free_them_when_undone():
    project, posts, (ann, bob) = setting(10)
    ids = [post.pk for post in posts]
    work(project, ann)
    rater = vote(project, "rater", dict.fromkeys(posts, HATE))
    drop_surplus_slots(project, ids), refresh_labels(project, ids)
    assert (project.labels.count(), work(project, bob)) == (10, [])
    rater.annotations.all().delete()
    requeue(project, ids), refresh_labels(project, ids)
    assert (project.labels.count(), len(work(project, bob))) == (0, 10)


def test_posts_whose_gold_is_undone_return_to_the_pool():
    project, posts, (ann, _) = setting(120, overlap=1)
    set_gold(project, dict.fromkeys(posts[:80], HATE))
    work(project, ann, 41)
    Gold.objects.all().delete()
    requeue(project, [post.pk for post in posts[:80]])
    assert len(work(project, ann)) == 79


def test_a_skipped_post_is_not_dealt_to_that_person_again():
    project, posts, team = setting(4, serve_pool=False)
    make_batch(project, posts, team)
    pass_on(project, team[0], skipped := take(project, team[0]))
    batch_changed(project)
    assert skipped.post_id not in [lease.post_id for lease in work(project, team[0])]


def test_meeting_a_quota_opens_that_persons_slots():
    project, posts, team = setting(9, 3)
    set_workload(project.annotators.get(user=team[0]), quota=2)
    make_batch(project, posts, team)
    work(project, team[0])
    assert not project.slots.filter(reserved_for__user=team[0], state="free").exists()


def test_an_import_writes_in_short_turns_while_someone_annotates(tmp_path):
    project, _, (ann, _) = setting(1)
    assert [len(part) for part in in_turns(range(250))] == [250]
    take(project, ann)
    assert [len(part) for part in in_turns(range(250), 100)] == [100, 100, 50]
    (tmp_path / "posts.csv").write_text("text,label\n" + "".join(f"Imported post {n},{n % 2}\n" for n in range(250)))
    assert command("import_data", project.name, tmp_path / "posts.csv", "--gold=label")["created"] == 250
    assert project.labels.count() == 250
