"""A generated phpBB forum on loopback, with session ids, first-page aliases and, if asked, a flaky server."""

import random
import secrets
import threading
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Self
from urllib.parse import parse_qsl, urlsplit

POSTS_PER_PAGE = 25
THREADS_PER_PAGE = 50
SUBFORUMS = 4
WORDS = [f"{start}{end}" for start in ("tr", "bl", "sm", "kv", "gr", "fj") for end in ("ad", "ök", "ina", "ollen", "å")]


@dataclass
class Answer:
    body: str | bytes = ""
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)
    drop: bool = False  # Close the connection halfway through the body.


class LoopbackServer:
    """Answers every request with `respond(path)`, on a free port of 127.0.0.1."""

    def __init__(self, respond: Callable[[str], Answer]) -> None:
        self.respond = respond
        self.requests: list[tuple[str, dict[str, str]]] = []
        owner = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def do_GET(self) -> None:
                owner.requests.append((self.path, dict(self.headers)))
                answer = owner.respond(self.path)
                body = answer.body.encode() if isinstance(answer.body, str) else answer.body
                self.send_response(answer.status)
                for name, value in ({"Content-Type": "text/html; charset=utf-8"} | answer.headers).items():
                    self.send_header(name, value)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body[: len(body) // 2] if answer.drop else body)
                self.close_connection |= answer.drop

            def log_message(self, format: str, *args: object) -> None:
                pass

        class Server(ThreadingHTTPServer):
            def handle_error(self, *args: object) -> None:
                """Clients hang up here on purpose: they are killed, or meet their size limit."""

        self._server = Server(("127.0.0.1", 0), Handler)
        self.port = self._server.server_port
        self.url = f"http://127.0.0.1:{self.port}"

    @property
    def paths(self) -> list[str]:
        return [path for path, _ in self.requests]

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._server.shutdown()
        self._server.server_close()


class Forum:
    """Every `trouble`th page fails the first time that it is asked for: by a 429, a 500 or a dropped connection."""

    def __init__(self, posts: int, trouble: int = 0, seed: int = 0) -> None:
        self.trouble = trouble
        self.faults: Counter[str] = Counter()
        self.served: Counter[str] = Counter()
        self.threads: dict[int, list[int]] = {}
        self._asked: dict[str, int] = {}
        self._last_id = 0
        lengths = random.Random(seed)
        while self._last_id < posts:
            self.reply(len(self.threads) + 1, min(lengths.choice([3, 12, 25, 40, 80, 160]), posts - self._last_id))

    def reply(self, thread: int, posts: int) -> None:
        self.threads.setdefault(thread, []).extend(range(self._last_id + 1, self._last_id + posts + 1))
        self._last_id += posts

    @staticmethod
    def text(post_id: int) -> str:
        return f"Post {post_id}: " + " ".join(random.Random(post_id).choices(WORDS, k=10 + post_id % 70))

    def expected(self) -> list[tuple[str, str, int, str]]:
        """(id, thread, position, text) of every post, sorted."""
        return sorted(
            (str(post_id), str(thread), position, self.text(post_id))
            for thread, ids in self.threads.items()
            for position, post_id in enumerate(ids, 1)
        )

    def __call__(self, path: str) -> Answer:
        address = urlsplit(path)
        query = {name: int(value) for name, value in parse_qsl(address.query) if value.isdigit() and name != "sid"}
        start = query.get("start", 0)
        if address.path == "/viewtopic.php" and query.get("t") in self.threads:
            name, content = f"t{query['t']}+{start}", self._thread(query["t"], start)
        elif address.path == "/viewforum.php":
            name, content = f"f{query['f']}+{start}", self._list(query["f"], start)
        elif address.path in ("/", "/index.php"):
            links = (
                f'<a class="forumtitle" href="./viewforum.php?f={f}&amp;SID">Forum {f}</a>' for f in range(SUBFORUMS)
            )
            name, content = "index", "".join(links)
        else:
            return Answer("Not found", 404)
        page = PAGE.format(content=content).replace("SID", f"sid={secrets.token_hex(16)}")
        return self._fault(name, page) or self._serve(name, page)

    def _serve(self, name: str, page: str) -> Answer:
        self.served[name] += 1
        return Answer(page)

    def _fault(self, name: str, page: str) -> Answer | None:
        if name in self._asked:
            return None
        number = self._asked[name] = len(self._asked) + 1
        if not self.trouble or number % self.trouble:
            return None
        kind = ("429", "500", "dropped")[number // self.trouble % 3]
        self.faults[kind] += 1
        return Answer(page, drop=True) if kind == "dropped" else Answer("Busy", int(kind), {"Retry-After": "0"})

    def _list(self, forum: int, start: int) -> str:
        threads = [thread for thread in self.threads if thread % SUBFORUMS == forum]
        rows = (
            f'<li class="row"><a class="topictitle" href="./viewtopic.php?f={forum}&amp;t={thread}&amp;SID'
            f'{"&amp;start=0" * (thread % 2)}">Thread {thread}</a></li>'
            for thread in threads[start : start + THREADS_PER_PAGE]
        )
        pager = _pager(f"viewforum.php?f={forum}", start + THREADS_PER_PAGE, len(threads))
        return f'<ul class="topiclist">{"".join(rows)}</ul>{pager}'

    def _thread(self, thread: int, start: int) -> str:
        ids, forum = self.threads[thread], thread % SUBFORUMS
        posts = (
            POST.format(
                id=post, author=post % 997, text=self.text(post), quote=QUOTE * (post % 4 == 0), minute=post % 60
            )
            for post in ids[start : start + POSTS_PER_PAGE]
        )
        return (
            f'<ul><li class="breadcrumbs"><span class="crumb"><a href="./viewforum.php?f={forum}">Forum {forum}</a>'
            f'</span></li></ul><h2 class="topic-title">Thread {thread}</h2>{"".join(posts)}'
            + _pager(f"viewtopic.php?f={forum}&amp;t={thread}", start + POSTS_PER_PAGE, len(ids))
        )


def _pager(address: str, following: int, total: int) -> str:
    link = f'<li class="next"><a href="./{address}&amp;SID&amp;start={following}">Next</a></li>' * (following < total)
    return f'<div class="pagination"><ul><li><a href="./{address}&amp;SID&amp;start=0">1</a></li>{link}</ul></div>'


MENU = "\n".join(
    f'<li><a href="./help.php?topic={item}&amp;SID"><span>Help {item}</span></a></li>' for item in range(20)
)
PAGE = f"""<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><title>A generated forum</title></head>
<body id="phpbb"><div class="navbar"><ul>{MENU}</ul></div>
<div id="page-body">{{content}}</div>
<div id="page-footer"><ul>{MENU}</ul></div></body></html>"""
QUOTE = "<blockquote><div><cite>someone wrote:</cite>What someone else said.</div></blockquote>"
POST = """
<div id="p{id}" class="post bg1"><div class="inner">
  <dl class="postprofile" id="profile{id}">
    <dt><a href="./memberlist.php?u={author}&amp;SID" class="username">member{author}</a></dt>
    <dd class="profile-rank">Member</dd>
    <dd class="profile-posts"><strong>Posts:</strong> 120</dd>
    <dd class="profile-joined"><strong>Joined:</strong> Mon Oct 08, 2007 1:34 am</dd>
  </dl>
  <div class="postbody">
    <h3><a href="#p{id}">Re: the subject</a></h3>
    <ul class="post-buttons"><li><a href="./posting.php?p={id}&amp;SID"><span>Quote</span></a></li></ul>
    <p class="author">by <strong><a href="./memberlist.php?u={author}&amp;SID" class="username">member{author}</a>
      </strong> &raquo; Fri May 08, 2020 11:{minute:02} pm</p>
    <div class="content">{quote}{text}</div>
    <div id="sig{id}" class="signature">A signature, <em>the same</em> under every post</div>
  </div>
  <div class="back2top"><a href="#top" class="top">Top</a></div>
</div></div>"""
