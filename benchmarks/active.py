"""Labels that the queue saves on Stormfront and EDOS, through `simulate`, and the time to re-rank a large pool.

The Stormfront row needs embeddings: the first run computes them into --cache, which takes most of the time.
"""

import json
import subprocess
import time
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.support import WORKBENCH, corpus, parser, report, scratch_home

ROWS = ("stormfront", "edos", "rerank")
SEEDS = "--repeats=5"
POOL, LABELS, DIMENSIONS = 100_000, 500, 1536


def workbench(*arguments: object) -> Any:
    done = subprocess.run([*WORKBENCH, *map(str, arguments), "--json"], capture_output=True, text=True, check=False)
    if done.returncode:
        raise SystemExit(done.stderr)
    return json.loads(done.stdout)


def load(name: str, file: Path, *mapping: str) -> None:
    workbench("create_project", name, "--scheme=binary")
    workbench("import_data", name, file, *mapping)


def stormfront(shared: Path) -> None:
    mapping = ("--id=file_id", "--thread=post_id", "--gold=label", "--map=hate=1,noHate=0")
    load("stormfront", shared / "data/stormfront/sentences.csv", *mapping)
    common = ("simulate", "stormfront", "--thin-to=0.05", "--features=embeddings", SEEDS)
    goal = workbench(*common, "--strategy=random", "--budget=2000", "--step=2000")["curve"][-1]["average_precision"]
    curve = workbench(*common, "--budget=500")["curve"]
    at_target = next(point["average_precision"] for point in curve if point["labels"] == 250)
    needed = next((point["labels"] for point in curve if point["average_precision"] >= goal), np.inf)
    report("Stormfront at 5% hate: average precision, 2,000 random labels", 100 * goal, "%")
    report("  with 250 labels from the queue", 100 * at_target, "%", f"{100 * goal:.1f}")
    report("  labels needed to match the 2,000", needed, "labels", "250")
    plain = plain_learner()
    needed = next((point["labels"] for point in curve if point["average_precision"] >= plain), np.inf)
    report("  a plain logistic regression on 2,000 random labels", 100 * plain, "%")
    report("  labels needed to match that", needed, "labels")


def plain_learner() -> float:
    """Balanced logistic regression on the encoder's last layer, centred and normalised, over five thinned pools."""
    from sklearn.linear_model import LogisticRegression

    from annotation.core.progress import Silent
    from annotation.models import Project
    from models_app.active import loading, setup
    from models_app.ml.linear import unit_rows
    from models_app.ml.quick_model import Described
    from models_app.ml.simulation import Replay, ranking_quality

    project = Project.objects.get(name="stormfront")
    field, embedder = setup.steering_field(project), setup.embedder_of(project)
    pool, test = (loading.read_labelled(project, field, project.posts.filter(split=s)) for s in ("train", "test"))
    vectors = [
        embedder.embed(posts.texts, setup.cache_context(Silent()))[:, DIMENSIONS // 2 :] for posts in (pool, test)
    ]
    learnt, judged = (Described(unit_rows(each - vectors[0].mean(axis=0))) for each in vectors)
    qualities = []
    for seed in range(5):
        thinned = Replay(learnt, pool.labels, judged, test.labels).thinned(0.05, seed)
        rows = np.random.default_rng(seed).choice(len(thinned.labels), 2000, replace=False)
        model = LogisticRegression(class_weight="balanced").fit(thinned.pool.rows[rows], thinned.labels[rows])
        qualities.append(ranking_quality(test.labels, model.predict_proba(judged.rows)))
    return float(np.mean(qualities))


def edos(shared: Path) -> None:
    mapping = ("--id=rewire_id", "--gold=label_sexist", "--map=sexist=1,not sexist=0")
    load("edos", shared / "data/edos/edos_labelled_aggregated.csv", *mapping)
    result = workbench("simulate", "edos", "--budget=1000", "--step=50", SEEDS)
    own, other = (100 * result[name][-1]["average_precision"] for name in ("curve", "random"))
    title = f"EDOS on {result['features']}: average precision, 1,000 labels"
    report(title, own, "%", f"above random's {other:.1f}")
    report("  lower end of the gain's interval", 100 * result["gain"]["ci"][0], "points", "above 0")


def rerank(shared: Path, home: Path) -> None:
    """The vectors are random: their values do not change the time."""
    from django.conf import settings

    from annotation.core.chunks import chunked
    from annotation.core.progress import Silent
    from annotation.core.scheme_format import builtin_scheme
    from annotation.labels import refresh_labels
    from annotation.models import Gold
    from annotation.posts import NewPost, add_posts
    from annotation.projects.services import create_project
    from models_app.active import setup
    from models_app.active.ordering import order_queue
    from models_app.ml import anchors

    settings.CACHE_FOLDER = home / "random-vectors"
    project, texts = create_project("large", builtin_scheme("binary"), overlap=1), list(corpus(shared, POOL + LABELS))
    for some in chunked(enumerate(texts), 5000):
        add_posts(project, [NewPost(str(number), text, split="train") for number, text in some], origin="benchmark")
    ids = list(project.posts.values_list("pk", flat=True)[:LABELS])
    Gold.objects.bulk_create(Gold(project=project, post_id=pk, answers={"hate": int(pk % 4 == 0)}) for pk in ids)
    refresh_labels(project, ids)

    def timed(target: str = "") -> None:
        started, busy = time.perf_counter(), time.process_time()
        ordered = order_queue(project, Silent())
        report(f"Re-rank {ordered.candidates:,} posts on {ordered.ranker}", time.perf_counter() - started, "s", target)
        report("  of processor time", time.process_time() - busy, "s")

    timed()
    cache = setup.embedder_of(project)._cache(setup.cache_context(Silent()))
    assert cache
    vectors = np.random.default_rng(0).standard_normal((5000, DIMENSIONS), dtype=np.float32)
    for batch in chunked([*anchors.TEXTS, *texts], len(vectors)):
        vectors = np.roll(vectors, 1, axis=1)
        cache.write(batch, vectors[: len(batch)], [False] * len(batch))
    timed("5")


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--cache", type=Path, help="a folder for embeddings; without it, Stormfront is left out")
    options.add_argument("--rows", nargs="+", choices=ROWS, default=ROWS)
    given, home = options.parse_args(), scratch_home()
    if given.cache:
        given.cache.mkdir(parents=True, exist_ok=True)
        (home / "cache").symlink_to(given.cache.resolve())
    if "stormfront" in given.rows and given.cache:
        stormfront(given.shared)
    if "edos" in given.rows:
        edos(given.shared)
    if "rerank" in given.rows:
        rerank(given.shared, home)


if __name__ == "__main__":
    main()
