"""Builders that tests of every feature share."""

import json
import os
from io import StringIO

import pytest
from django.contrib.auth.models import User
from django.core.management import call_command

from annotation.core.scheme_format import builtin_scheme
from annotation.labels import refresh_labels
from annotation.models import Annotation, Gold, Post
from annotation.people.services import add_member
from annotation.posts import NewPost, add_posts
from annotation.predictions import Predicted
from annotation.projects.services import create_project
from models_app.predictions import create_run, publish, save_predictions

PASSWORD = "a test's own password"
# Markup, a script address, a formula, a direction mark and NUL.
HOSTILE = '=1+1 <img src=x onerror="window.hacked=1"><a href="javascript:window.hacked=1">x</a>\u202e\0'


def make_project(scheme="binary", *, name=None, overlap=1, **settings):
    project = create_project(name or f"{scheme} project", builtin_scheme(scheme), overlap=overlap)
    for setting, value in settings.items():
        setattr(project, setting, value)
    project.save()
    return project


def make_posts(project, posts=10):
    """From a number, or a list of texts or `NewPost`s. Returns the stored posts in order."""
    start = project.posts.count()
    if isinstance(posts, int):
        posts = [f"An ordinary post, number {start + n}." for n in range(posts)]
    new = [NewPost(f"p{start + n}", post) if isinstance(post, str) else post for n, post in enumerate(posts)]
    ids = add_posts(project, new, origin="test").ids
    stored = Post.objects.in_bulk(ids)
    return [stored[pk] for pk in ids]


def make_member(project, role, name=None):
    user = User.objects.create_user(name or role, password=PASSWORD)
    add_member(project, user, role)
    return user


def vote(project, name, answers_by_post, round=1):
    """Stores {post: answers} as one person's blind judgements. None is "not applicable"."""
    annotator = project.annotators.get_or_create(name=name)[0]
    Annotation.objects.bulk_create(
        Annotation(project=project, post=post, annotator=annotator, round=round, answers=answers, blind_answers=answers)
        for post, answers in answers_by_post.items()
    )
    refresh_labels(project, [post.pk for post in answers_by_post])
    return annotator


def set_gold(project, answers_by_post):
    Gold.objects.bulk_create(Gold(project=project, post=post, answers=a) for post, a in answers_by_post.items())
    refresh_labels(project, [post.pk for post in answers_by_post])


def command(*arguments):
    """Runs a command with --json and returns its result."""
    out = StringIO()
    call_command(*map(str, arguments), "--json", stdout=out)
    return json.loads(out.getvalue())


def unavailable(reason):
    """A missing browser or service skips its tests, except in CI."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def make_run(project, name, labels_by_post, field="hate", kind="imported"):
    """A published run. A label is a code, or the outcome of a call that gave none."""
    run = create_run(project, name=name, kind=kind, field=field)
    rows = [
        Predicted(post.pk, None, outcome=label) if isinstance(label, str) else Predicted(post.pk, label)
        for post, label in labels_by_post.items()
    ]
    save_predictions(run, rows)
    publish(run)
    return run
