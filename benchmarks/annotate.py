"""Save-and-next on a real server: one annotator, eight at once, in a model's order, and in the browser."""

import random
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from benchmarks.annotator import Annotator
from benchmarks.support import corpus, parser, report, scratch_home, server, session_cookie

SECONDS_TO_NEXT_POST = """() => new Promise((done) => {
  const started = performance.now();
  new MutationObserver(() => requestAnimationFrame(() => done((performance.now() - started) / 1000)))
    .observe(document.getElementById("text"), { childList: true });
  document.body.dispatchEvent(new KeyboardEvent("keydown", { key: " ", bubbles: true }));
})"""
BYTES_LOADED = """[...performance.getEntriesByType("navigation"), ...performance.getEntriesByType("resource")]
  .reduce((sum, entry) => sum + entry.transferSize, 0)"""


def random_answers(rng: random.Random, scheme: Any) -> dict[str, int]:
    return dict(scheme.defaults) | {field.name: rng.choice(field.codes[1:]) for field in rng.sample(scheme.fields, 3)}


def timed_answers(person: Annotator, scheme: Any, count: int) -> list[float]:
    rng, seconds = random.Random(person.card["slot"]), []
    for _ in range(count):
        answers, started = random_answers(rng, scheme), time.perf_counter()
        person.answer(answers)
        seconds.append(time.perf_counter() - started)
    return seconds


def in_the_browser(url: str, project_id: int, username: str) -> None:
    from tests.browsing import chromium, new_page

    cookies = [{"name": name, "value": value, "url": url} for name, value in session_cookie(username).items()]
    with chromium() as browser:
        page = new_page(browser, url)
        page.context.add_cookies(cookies)
        page.goto(f"/p/{project_id}/annotate/")
        page.wait_for_selector("#text")
        report("Annotation page, uncached", page.evaluate(BYTES_LOADED) / 1000, "kB", "150")
        seconds = [page.wait_for_timeout(150) or page.evaluate(SECONDS_TO_NEXT_POST) for _ in range(30)]
    report("Key press to the frame with the next post, p50", 1000 * statistics.median(seconds), "ms", "30")


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--posts", type=int, default=100_000)
    arguments = options.parse_args()
    scratch_home()
    from django.db.models import Count

    from annotation.core.chunks import chunked
    from annotation.posts import NewPost, add_posts
    from annotation.queue.services import set_ranking
    from tests.support import make_member, make_project

    project = make_project("forum14", overlap=2)
    for chunk in chunked(enumerate(corpus(arguments.shared, arguments.posts))):
        add_posts(project, [NewPost(str(n), text, thread=str(n // 20)) for n, text in chunk], origin="benchmark")
    names = [make_member(project, "annotator", f"a{n}").username for n in range(8)]
    project.annotators.update(accepted_notice=True)
    with server() as url:
        people = [Annotator(url, project.pk, session_cookie(name)) for name in names]
        time.sleep(5)  # the workers are still starting
        seconds = timed_answers(people[0], project.scheme, 300)
        report("Save and next, p50", 1000 * statistics.median(seconds), "ms", "8")
        report("Save and next, p95", 1000 * statistics.quantiles(seconds, n=20)[-1], "ms")

        started = time.perf_counter()
        with ThreadPoolExecutor(8) as threads:
            seconds = sum(threads.map(lambda person: timed_answers(person, project.scheme, 100), people), [])
        report("Eight annotators at once", len(seconds) / (time.perf_counter() - started), "a second", "150")
        report("Eight annotators at once, p95", 1000 * statistics.quantiles(seconds, n=20)[-1], "ms")
        over = project.annotations.values("post").annotate(judgements=Count("pk")).filter(judgements__gt=2)
        report("Posts over their overlap", over.count(), "posts", "0")

        ranked = list(project.posts.order_by("-lottery").values_list("pk", flat=True)[:5000])
        set_ranking(project, ranked, name="model", parameters={})
        seconds = timed_answers(people[0], project.scheme, 300)
        report("Save and next in a model's order, p50", 1000 * statistics.median(seconds), "ms", "8")
        in_the_browser(url, project.pk, names[1])


if __name__ == "__main__":
    main()
