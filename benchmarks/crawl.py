"""Crawls a generated forum on loopback: beside a plain loop for speed, then across a kill and a resume."""

import os
import sqlite3
import subprocess
import time
from collections import deque
from contextlib import closing
from pathlib import Path
from urllib.parse import parse_qsl, urlencode, urljoin, urlsplit

import requests
from bs4 import BeautifulSoup

from benchmarks.forum import Forum, LoopbackServer
from benchmarks.support import WORKBENCH, parser, report, scratch_home

TROUBLE = 40


def plain_loop(start: str, database: Path) -> int:
    """A script as one would write it in an afternoon, though with a session, lxml and SQLite's fast journal."""
    queue, seen = deque([start]), {start}
    with requests.Session() as session, closing(sqlite3.connect(database)) as db:
        session.trust_env = False
        db.execute("PRAGMA journal_mode = WAL")
        db.execute("CREATE TABLE posts (id TEXT PRIMARY KEY, url TEXT, author TEXT, time TEXT, text TEXT)")
        while queue:
            url = queue.popleft()
            soup = BeautifulSoup(session.get(url, timeout=30).text, "lxml")
            for post in soup.select("div.post"):
                body, byline = post.select("div.content")[0], post.select("p.author")[0]
                for quote in body.select("blockquote"):
                    quote.extract()
                row = (post["id"], url, byline.select("a")[0].text, byline.text.split("»")[1], body.text)
                db.execute("INSERT OR IGNORE INTO posts VALUES (?, ?, ?, ?, ?)", row)
                db.commit()
            for link in soup.select("a.forumtitle, a.topictitle, .next a"):
                address = urlsplit(urljoin(url, str(link["href"])))
                query = urlencode([pair for pair in parse_qsl(address.query) if pair[0] != "sid"])
                if (found := address._replace(query=query).geturl()) not in seen:
                    seen.add(found)
                    queue.append(found)
        return int(db.execute("SELECT COUNT(*) FROM posts").fetchone()[0])


def crawl_command(name: str, url: str) -> list[str]:
    subprocess.run([*WORKBENCH, "create_project", name, "--scheme=binary"], check=True, stdout=subprocess.DEVNULL)
    return [*WORKBENCH, "crawl", name, url, "--engine=phpbb", "--delay=0"]


def stored(name: str) -> list[tuple[str, str, int, str]]:
    from annotation.models import Post

    return sorted(Post.objects.filter(project__name=name).values_list("external_id", "thread", "position", "text"))


def children_cpu() -> float:
    times = os.times()
    return times.children_user + times.children_system


def compare_speed(posts: int, home: Path) -> None:
    forum = Forum(posts)
    with LoopbackServer(forum) as server:
        began, cpu_before = time.perf_counter(), time.thread_time()
        assert plain_loop(server.url + "/", home / "plain.sqlite3") == posts
        plain, plain_cpu = time.perf_counter() - began, time.thread_time() - cpu_before
        command = crawl_command("speed", server.url)
        began, cpu_before = time.perf_counter(), children_cpu()
        subprocess.run(command, check=True, capture_output=True)
        ours, our_cpu = time.perf_counter() - began, children_cpu() - cpu_before
    assert stored("speed") == forum.expected()
    report(f"Plain requests, BeautifulSoup and commit loop, {posts:,} posts", posts / plain, "posts/s")
    report("`workbench crawl`, its start-up included", posts / ours, "posts/s")
    report("Speed against the plain loop", plain / ours, "times", "2")
    report("The same in processor time, which leaves out waits for the disk", plain_cpu / our_cpu, "times")


def kill_and_resume(posts: int) -> None:
    forum = Forum(posts, trouble=TROUBLE)
    with LoopbackServer(forum) as server:
        command = crawl_command("flaky", server.url)
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
            while len(forum.served) < posts / 50 and process.poll() is None:
                time.sleep(0.01)
            process.kill()
        before = len(stored("flaky"))
        subprocess.run(command, check=True, capture_output=True)
    found, expected = stored("flaky"), forum.expected()
    print(f"{posts:,} posts on {len(forum.served):,} pages; faults: {dict(forum.faults)}; killed at {before:,} posts")
    report("Posts lost or wrong", len(set(expected) - set(found)), "posts", "0")
    report("Posts doubled or invented", len(found) - len(set(found) & set(expected)), "posts", "0")
    report("Pages fetched again after the kill", sum(forum.served.values()) - len(forum.served), "pages")
    assert 0 < before < posts and found == expected


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--posts", type=int, default=8000, help="for the kill and resume (full size: 100000)")
    options.add_argument("--speed-posts", type=int, default=6000, help="for the comparison of speed")
    sizes = options.parse_args()
    os.environ["WORKBENCH_ALLOW_PRIVATE_ADDRESSES"] = "1"
    home = scratch_home()
    compare_speed(sizes.speed_posts, home)
    kill_and_resume(sizes.posts)


if __name__ == "__main__":
    main()
