"""A recipe's quality on the public corpora. The first run embeds them into --cache, which takes most of the time.

--development keeps to the posts on which settings may be chosen: inner folds of the first fold's training part, and
half of the threads of a target domain. EDOS has no such part.
"""

import argparse
import time
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from annotation.core.bootstrap import Bootstrap
from benchmarks import corpora
from benchmarks.corpora import Corpus
from models_app.ml import curves, metrics
from models_app.ml.data import Context, Examples, TrainingData, UnlabelledReader
from models_app.ml.estimator import Estimator
from models_app.ml.folds import grouped_folds, linked_groups
from models_app.ml.registry import DEFAULT_RECIPE, get_recipe, make_estimator

ROWS = ("fox", "hate", "targets", "stormfront-fox", "fox-stormfront", "queue")
MORE_ROWS = ("edos", "stormfront", "cascade", "student")


def split(posts: Examples, parts: int, seed: int = 0) -> list[tuple[Examples, Examples]]:
    """(the rest, one part) for each part. Threads and copies of a text stay together."""
    fold = grouped_folds(posts.labels, linked_groups(posts.groups, posts.texts), parts, seed)
    return [(posts.take(np.flatnonzero(fold != k)), posts.take(np.flatnonzero(fold == k))) for k in range(parts)]


def join(*parts: Examples) -> Examples:
    ids, texts, domains, groups = (
        [value for part in parts for value in getattr(part, name)] for name in ("ids", "texts", "domains", "groups")
    )
    return Examples(ids, texts, domains, groups, np.concatenate([part.labels for part in parts]))


def some(posts: Examples, count: int | None = None) -> Examples:
    """In random order."""
    return posts.take(np.random.default_rng(0).permutation(len(posts))[:count])


def reader(*parts: Examples) -> UnlabelledReader:
    posts = some(join(*parts))
    return lambda domain, limit: [t for t, own in zip(posts.texts, posts.domains, strict=True) if own == domain][:limit]


@dataclass
class Trial:
    recipe: str
    preset: str | None
    options: dict[str, Any]
    context: Context
    development: bool
    posts: int | None = None
    test_posts: int | None = None

    def fit(self, data: TrainingData) -> Estimator:
        if self.posts:
            data = replace(data, train=some(data.train, self.posts), validation=some(data.validation, self.posts // 5))
        if not len(data.validation) and not get_recipe(self.recipe).tunes_itself:
            train, validation = split(data.train, 6)[0]
            data = replace(data, train=train, validation=validation)
        model = make_estimator(self.recipe, self.options, self.context, self.preset).fit(data)
        if len(data.classes) == 2 and model.threshold_ is None:
            scores = model.predict_proba(data.validation.texts, data.validation.domains)[:, 1]
            model.threshold_ = curves.best_threshold(data.validation.labels == 1, scores)
        return model

    def folds(self, corpus: Corpus) -> list[tuple[Estimator, Examples]]:
        posts = split(corpus.posts, 5)[0][0] if self.development else corpus.posts
        parts = split(posts, 4, seed=1) if self.development else split(posts, 5)
        return [
            (self.fit(TrainingData(corpus.classes, train, unlabelled=reader(train))), test) for train, test in parts
        ]

    def halves(self, target: Corpus) -> tuple[Examples, Examples]:
        """A pool, and the posts to judge on. Development never looks at the second half."""
        other, first = split(target.posts, 2, seed=7)[0]
        return split(first, 2)[0] if self.development else (first, other)

    def transfer(self, source: Corpus, target: Corpus, pool: Examples, labelled: list[int]) -> Estimator:
        train = join(source.posts, pool.take(labelled))
        return self.fit(
            TrainingData(source.classes, train, unlabelled=reader(source.posts, pool), target_domain=target.name)
        )

    def with_queue(self, source: Corpus, target: Corpus, pool: Examples, seed: int) -> Estimator:
        """200 labels, 25 at a time: the 20 that the model is least sure of, and 5 at random."""
        rng, labelled = np.random.default_rng(seed), list[int]()
        while True:
            model = self.transfer(source, target, pool, labelled)
            if len(labelled) == 200:
                return model
            doubt = np.abs(model.predict_proba(pool.texts, pool.domains)[:, 1] - 0.5)
            ranked = [row for row in np.argsort(doubt).tolist() if row not in labelled]
            labelled += [*ranked[:20], *rng.choice(ranked[20:], 5, replace=False).tolist()]


def report(title: str, judged: list[tuple[Estimator, Examples]], goals: dict[str, float | None]) -> None:
    posts, n_classes = join(*(test for _, test in judged)), len(judged[0][0].classes_)
    scores = [model.predict_proba(test.texts, test.domains) for model, test in judged]
    predicted = np.concatenate(
        [
            part.argmax(1) if n_classes > 2 else part[:, 1] >= model.threshold_
            for part, (model, _) in zip(scores, judged, strict=True)
        ]
    ).astype(int)
    figures = metrics.figures(posts.labels, predicted, n_classes, Bootstrap(np.asarray(posts.groups)))
    cells = [f"{name} {figures[name]:.3f}" + (f", target {goal}" if goal else "") for name, goal in goals.items()]
    if n_classes == 2:
        positive = np.concatenate(scores)[:, 1]
        cells.append(f"average precision {curves.average_precision(posts.labels == 1, positive):.3f}")
        cells.append(f"mean score {positive.mean():.3f} for a share of {posts.labels.mean():.3f}")
    print(f"{title} (n = {len(posts):,}): {'; '.join(cells)}", flush=True)


def distil(trial: Trial, corpus: Corpus) -> None:
    """The recipe as a teacher, and its student, on the same fold."""
    train, test = split(corpus.posts, 5)[0]
    data = TrainingData(corpus.classes, train, unlabelled=reader(train))
    teacher = trial.fit(data)
    report("Teacher, stormfront", [(teacher, test)], {"f1": None})
    with TemporaryDirectory() as folder:
        teacher.save(Path(folder))
        student = make_estimator("student", {}, trial.context).fit(replace(data, base=Path(folder)))
    report("Student", [(student, test)], {"f1": None})


def run(row: str, trial: Trial, shared: Path) -> None:
    fox, stormfront = corpora.fox(shared), corpora.stormfront(shared)
    if row == "fox":
        report("Fox, 5 folds", trial.folds(fox), {"f1": 0.62})
    elif row == "hate":
        report("IMSyPP-NL hate, 5 folds", trial.folds(corpora.imsypp(shared)), {"macro_f1": 0.81})
    elif row == "targets":
        goals: dict[str, float | None] = {"macro_f1": 0.44, "accuracy": 0.56}
        report("IMSyPP-NL targets, 5 folds", trial.folds(corpora.imsypp_targets(shared)), goals)
    elif row == "queue":
        pool, test = trial.halves(stormfront)
        for seed in range(3):
            model = trial.with_queue(fox, stormfront, pool, seed)
            report(f"fox → stormfront with 200 labels, seed {seed}", [(model, test)], {"f1": 0.52})
    elif row in ("stormfront", "cascade"):
        corpus = stormfront if row == "stormfront" else corpora.imsypp_targets(shared, with_harmless=True)
        train, test = split(corpus.posts, 5)[0]
        test = some(test, trial.test_posts)
        model = trial.fit(TrainingData(corpus.classes, train, unlabelled=reader(train)))
        report(
            f"{corpus.name}, one fold", [(model, test)], {metrics.headline(len(corpus.classes)): None, "accuracy": None}
        )
    elif row == "student":
        distil(trial, stormfront)
    elif row == "edos":
        train, dev, test = (part.posts for part in corpora.edos(shared).values())
        model = trial.fit(TrainingData(corpora.HATE, train, dev, reader(some(train, trial.posts))))
        report("EDOS, official test split", [(model, some(test, trial.test_posts))], {"macro_f1": None, "f1": None})
    else:
        source, target, goal = (stormfront, fox, 0.55) if row == "stormfront-fox" else (fox, stormfront, 0.45)
        halves = trial.halves(target)
        model = trial.transfer(source, target, join(*halves), [])  # reads the target's text, and none of its labels
        report(f"{source.name} → {target.name}", [(model, some(join(*halves), trial.test_posts))], {"f1": goal})
        if not (trial.development or trial.test_posts):
            report("  the half that no setting was chosen on", [(model, halves[1])], {"f1": goal})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shared", type=Path, required=True)
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--recipe", default=DEFAULT_RECIPE)
    parser.add_argument("--preset")
    parser.add_argument("--set", action="append", default=[], metavar="OPTION=VALUE")
    parser.add_argument("--rows", nargs="+", choices=ROWS + MORE_ROWS, default=ROWS)
    parser.add_argument("--posts", type=int, help="scales a run down: at most this many labelled posts to train on")
    parser.add_argument("--test-posts", type=int, help="and at most this many to judge on, in rows with one split")
    parser.add_argument("--development", action="store_true")
    given = parser.parse_args()
    options = dict(pair.split("=", 1) for pair in given.set)
    trial = Trial(
        given.recipe,
        given.preset,
        options,
        Context(cache=given.cache),
        given.development,
        given.posts,
        given.test_posts,
    )
    for row in given.rows:
        started = time.process_time()
        run(row, trial, given.shared)
        print(f"  {time.process_time() - started:.0f} s of processor time")


if __name__ == "__main__":
    main()
