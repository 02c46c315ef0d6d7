"""A project with a model, a running scorer, and a forum's side of the API."""

import threading
from contextlib import contextmanager
from uuid import uuid4

import pytest
from django.test import Client
from django.urls import reverse

from api.keys import create_key
from api.models import Scope
from models_app.training.scoring import Scorer
from moderation import intake, screening
from moderation.models import Setup
from moderation.scorer.server import Server
from moderation.setup import setup_of
from tests.support import make_posts
from tests.training.support import fill, train

HATEFUL, HARMLESS = "expel the filthy vermin", "thanks and welcome, lovely people"


def configure(project, **settings):
    Setup.objects.filter(pk=setup_of(project).pk).update(**settings)


@pytest.fixture
def moderated(project):
    """It has an active n-gram model, and draws no random checks."""
    fill(project)
    train(project, "words")
    configure(project, audit_share=0)
    return project


@contextmanager
def running_scorer():
    with Server() as server:
        thread = threading.Thread(target=server.serve_forever, args=[0.01])
        thread.start()
        try:
            yield server
        finally:
            server.shutdown()
            thread.join()


@pytest.fixture
def scorer(transactional_db):
    with running_scorer() as server:
        yield server


def screened(project, posts):
    """Screens new posts in this process. Returns each one's case, or None."""
    stored = make_posts(project, posts)
    intake.enlist(project, ids := [post.pk for post in stored])
    screening.screen(project, ids, Scorer)
    return [post.cases.first() for post in stored]


def step(client, project, action="next", **sent):
    body = {"action": action, "token": uuid4().hex} | sent
    return client.post(reverse("review_step", args=[project.pk]), body, content_type="application/json").json()


def rule(client, case, action="remove", policy="hate", **sent):
    step(client, case.project, "take", case=case.pk)
    reply = step(client, case.project, action, case=case.pk, policy=policy, **sent)
    case.refresh_from_db()
    return reply


class Forum:
    """A client of the API, with a key of its own."""

    def __init__(self, project, scopes=Scope.values, **limits):
        self.key = create_key(project, name="forum", scopes=scopes, **{"domain": "north"} | limits)
        self.client = Client(headers={"Authorization": f"Bearer {self.key}"})

    def get(self, path, **query):
        return self.client.get(f"/api/v1{path}", query)

    def post(self, path, headers=None, **body):
        return self.client.post(f"/api/v1{path}", body, content_type="application/json", headers=headers)
