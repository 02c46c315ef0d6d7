from tests.support import make_posts, make_run, set_gold


def fill(project, matrix):
    """Posts, gold labels and the runs "model" and "llm" that give this binary three-way matrix."""
    cases = [(row, column) for row in (0, 1) for column in range(4) for _ in range(matrix[row][column])]
    posts = dict(zip(make_posts(project, len(cases)), cases, strict=True))
    set_gold(project, {post: {"hate": row} for post, (row, _) in posts.items()})
    model = make_run(project, "model", {post: column % 2 for post, (_, column) in posts.items()})
    return (
        posts,
        model,
        make_run(project, "llm", {post: column // 2 for post, (_, column) in posts.items()}, kind="llm"),
    )
