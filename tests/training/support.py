"""Projects whose labels a model can learn in a moment."""

from contextlib import nullcontext

from django.utils import timezone

from annotation.core.progress import Silent
from annotation.models import Job, Worker
from annotation.posts import NewPost
from models_app.sharding import services as sharding
from models_app.training.plan import Plan
from models_app.training.services import train_here
from tests.ml_support import easy_posts
from tests.support import make_posts, set_gold

WORDS = {"recipe": "ngram", "options": {"features": "word"}}


def fill(project, count=120, domain="north", answers=({"hate": 0}, {"hate": 1})):
    """Posts in threads of three, with gold labels that show in their words. Returns {post: index of its answers}."""
    start = project.posts.count()
    easy = easy_posts(count, len(answers), seed=f"{domain}{start}")
    new = [NewPost(f"e{n}", f"{text} {n}", domain, f"t{n // 3}") for n, text in enumerate(easy.texts, start)]
    labels = dict(zip(make_posts(project, new), easy.labels.tolist(), strict=True))
    set_gold(project, {post: answers[label] for post, label in labels.items()})
    return labels


def train(project, name="", **plan):
    return train_here(project, Plan(**(plan if "recipe" in plan else WORDS | plan)), name=name)


def seen(run, role=None):
    rows = run.seen_labels.filter(role=role) if role else run.seen_labels
    return set(rows.values_list("post_id", flat=True))


def ids(project, **filters):
    return set(project.posts.filter(**filters).values_list("pk", flat=True))


def one_helper_dies_and_one_works(monkeypatch, elsewhere=nullcontext):
    """Three workers are up, and both helpers get to the shards before the leader. Returns the second one's results."""
    Worker.objects.bulk_create(Worker(name=f"host:{n}", queue="training", seen=timezone.now()) for n in range(3))
    call_helpers, results = sharding.call_helpers, []

    def called(work, shards):
        call_helpers(work, shards)
        sharding.take(work.shards)
        with elsewhere():
            results.append(sharding.help_job(Silent(), **Job.objects.latest("pk").params))

    monkeypatch.setattr(sharding, "call_helpers", called)
    return results
