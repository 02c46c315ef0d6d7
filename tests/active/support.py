import random

from annotation.posts import NewPost
from annotation.queue.filling import current_ranking
from models_app.training.plan import Plan
from models_app.training.services import train_here
from tests.ml_support import CUES, FILLER
from tests.support import make_posts, set_gold


def forum(project, count, split, *, labelled=False, every=4, domain=""):
    """Posts of which one in `every` is hostile. Returns {post: label}."""
    rng, start = random.Random(f"{split} {project.posts.count()}"), project.posts.count()
    labels = [int(number % every == 0) for number in range(count)]
    texts = [" ".join([*rng.choices(FILLER, k=7), *rng.choices(CUES[label], k=2)]) for label in labels]
    new = [NewPost(f"p{start + n}", text, domain=domain, split=split) for n, text in enumerate(texts)]
    truth = dict(zip(make_posts(project, new), labels, strict=True))
    if labelled:
        set_gold(project, {post: {"hate": label} for post, label in truth.items()})
    return truth


def labelled_forum(project):
    for count, split in ((60, "train"), (48, "validation"), (40, "test")):
        forum(project, count, split, labelled=True)


def train(project, name="first", **plan):
    return train_here(project, Plan(**{"recipe": "ngram"} | plan), name=name)


def ranked_ids(project):
    return list(current_ranking(project).draws.filter(queued=False).order_by("position").values_list("post", flat=True))
