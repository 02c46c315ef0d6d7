from annotation.predictions import Predicted
from models_app.predictions import create_run, publish, save_predictions
from tests.support import make_posts, set_gold


def make_run(project, name, labels_by_post, field="hate", kind="imported"):
    """A label is a code, or the outcome of a call that gave none."""
    run = create_run(project, name=name, kind=kind, field=field)
    rows = [
        Predicted(post.pk, None, outcome=label) if isinstance(label, str) else Predicted(post.pk, label)
        for post, label in labels_by_post.items()
    ]
    save_predictions(run, rows)
    publish(run)
    return run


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
