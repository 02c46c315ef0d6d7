import pytest
from django.contrib.auth.models import User

from annotation.core.scheme_format import parse_scheme, scheme_data
from annotation.posts import storable
from annotation.projects.services import save_scheme
from tests.support import HOSTILE
from workbench.demo import services as demo

MARKUP = storable(HOSTILE)


@pytest.fixture
def full_project(db, run_jobs, monkeypatch):
    """The demo, with hostile text in its posts and in every name that a user can choose."""
    invent_posts = demo.invent_posts

    def invent_hostile_posts(rng):
        invented = invent_posts(rng)
        for post in (each.post for each in invented):
            post.text += HOSTILE
            post.domain, post.thread, post.subforum = (
                HOSTILE + name for name in (post.domain, post.thread, post.subforum)
            )
            post.quoted, post.url, post.meta = (
                HOSTILE,
                "javascript:window.hacked=1",
                {HOSTILE: HOSTILE + post.meta["kind"]},
            )
        return invented

    monkeypatch.setattr(demo, "invent_posts", invent_hostile_posts)
    monkeypatch.setattr(demo, "STRICTNESS", {MARKUP + name: share for name, share in demo.STRICTNESS.items()})
    project = demo.start_demo(User.objects.create_superuser("owner")).project
    scheme = scheme_data(project.scheme)
    for part in (
        scheme["fields"][2],
        scheme["fields"][2]["options"][1],
        scheme["rules"][0],
        scheme["rules"][0]["any"][0],
    ):
        part["label"] = MARKUP
    save_scheme(project, parse_scheme(scheme))
    run_jobs()
    for named in [*project.runs.all(), *project.batches.all()]:
        type(named).objects.filter(pk=named.pk).update(name=MARKUP + named.name)
    project.name = project.notice = MARKUP
    project.save(update_fields=["name", "notice"])
    return project
