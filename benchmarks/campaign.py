"""Times search, filters, sampling, rule previews and relabelling. `--judged 250000` gives 500,000 annotations."""

import random
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from benchmarks import support

if TYPE_CHECKING:
    from annotation.models import Project

# The first is the search that the other tools were timed on.
LISTS = {
    "q=moslim&state=unlabelled": "30 ms",
    "q=moslim&label=hate:1": "30 ms",
    "q=%22de+islam%22&domain=forum-1&split=train": "30 ms",
    "q=de&split=test": "300 ms",
    "": "300 ms",
    "domain=forum-1&split=test": "300 ms",
    "label=hate:1&label=threat:1": "300 ms",
    "state=disputed": "300 ms",
    "answer=threat:1": "300 ms",
    "min_length=500&order=recent": "300 ms",
}


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def load_posts(project: "Project", shared: Path, size: int) -> None:
    from annotation.core.chunks import chunked
    from annotation.posts import NewPost, add_posts

    for chunk in chunked(enumerate(support.corpus(shared, size)), 5000):
        posts = [NewPost(str(n), text, f"forum-{n // 20 % 3}", str(n // 20), n % 20) for n, text in chunk]
        add_posts(project, posts, origin="benchmark")


def judge(project: "Project", posts: int) -> None:
    """Two people, who each change up to three answers from the defaults."""
    from django.db import transaction

    from annotation.core.chunks import chunked
    from annotation.labels import refresh_labels
    from annotation.models import Annotation

    rng, scheme = random.Random(0), project.scheme
    people = [project.annotators.create(name=name) for name in "AB"]
    for ids in chunked(list(project.posts.order_by("lottery").values_list("pk", flat=True)[:posts])):
        rows = []
        for pk in ids:
            for person in people:
                changed = {f.name: rng.choice(f.codes) for f in rng.sample(scheme.fields, rng.randrange(4))}
                form = scheme.defaults | changed
                rows.append(Annotation(project=project, post_id=pk, annotator=person, answers=form, blind_answers=form))
        with transaction.atomic():
            Annotation.objects.bulk_create(rows)
            refresh_labels(project, ids)


def time_pages(project: "Project", client: Any) -> None:
    def page(title: str, path: str, target: str) -> None:
        def fetch() -> None:
            assert client.get(f"/p/{project.pk}/{path}").status_code == 200

        support.report(title, 1000 * statistics.median(seconds(fetch) for _ in range(5)), "ms", target)

    for query, target in LISTS.items():
        page(f"Posts ?{query}", f"posts/?{query}", target)
    page("A post", f"posts/{project.annotations.latest('pk').post_id}/", "300 ms")
    page("Batches", "batches/", "300 ms")
    page("A batch", f"batches/{project.batches.latest('pk').pk}/", "300 ms")
    page("Review of a changed rule", "scheme/draft/review/", "1 s, or a job")


def time_work(project: "Project") -> None:
    from annotation.core.progress import Silent
    from annotation.core.scheme_format import scheme_data
    from annotation.labels import relabel
    from annotation.sampling.methods import Design
    from annotation.sampling.services import draw_batch
    from annotation.sampling.splitting import resplit
    from annotation.schemes.clauses import clause_counts
    from annotation.schemes.preview import preview
    from annotation.schemes.services import edit_draft

    draft = scheme_data(edit_draft(project, lambda data: data["rules"][0]["any"].pop()))
    version = str(project.scheme_version_id)
    work: dict[str, Callable[[], object]] = {
        "Draw 1,000 threads": lambda: draw_batch(project, Design("thread", threads=1000), name="threads"),
        "Draw 60,000 posts at random": lambda: draw_batch(project, Design(size=60_000), name="random"),
        "Split again (job)": lambda: resplit(Silent(), project_id=project.pk, method="random"),
        "Preview a rule (job)": lambda: preview(project, draft=draft, version=version),
        "Count clauses (job)": lambda: clause_counts(project, version=version),
        "Relabel (job)": lambda: relabel(Silent(), project_id=project.pk),
    }
    for title, task in work.items():
        support.report(title, seconds(task), "s")


def main() -> None:
    parser = support.parser(__doc__)
    parser.add_argument("--posts", type=int, default=100_000)
    parser.add_argument("--judged", type=int, default=10_000, help="posts with two judgements each")
    options = parser.parse_args()
    support.scratch_home()
    from django.contrib.auth.models import User
    from django.test import Client

    from annotation.core.scheme_format import builtin_scheme
    from annotation.projects.services import create_project

    project = create_project("benchmark", builtin_scheme("forum14"), overlap=2, admin=User.objects.create_user("admin"))
    load_posts(project, options.shared, max(options.posts, options.judged))
    judge(project, options.judged)
    time_work(project)
    client = Client(SERVER_NAME="localhost")
    client.cookies.load(support.session_cookie("admin"))
    time_pages(project, client)


if __name__ == "__main__":
    main()
