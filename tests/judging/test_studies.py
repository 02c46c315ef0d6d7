from django.urls import reverse

from models_app.training.plan import Plan
from tests.llm_server import LLMServer
from tests.ml_support import CUES, tiny_encoder  # noqa: F401
from tests.training.support import fill, ids, seen


def test_the_matrix_judges_each_domains_model_on_every_domain(project, client_as, run_jobs):
    fill(project, 90)
    fill(project, 90, "south", answers=({"hate": 1}, {"hate": 0}))
    fill(project, 6, "tiny")
    client, form = (
        client_as(project, "admin"),
        {"field": "hate", "recipe": "ngram", "domains": ["north", "south", "tiny"]},
    )
    url = reverse("domain_matrix", args=[project.pk])
    assert client_as(project, "researcher").post(url, form).status_code == 403
    study = client.post(url, form).url
    run_jobs()
    page = client.get(study)
    cells = {row[0]: [cell.value.value for cell in row[1:3]] for row in page.context["tables"][0].rows}
    assert list(cells) == ["north", "south", "All domains"]
    assert min(cells["north"][0], cells["south"][1]) > 0.9 > 0.2 > max(cells["north"][1], cells["south"][0])
    assert "No row for “tiny”" in page.text
    assert not project.runs.filter(active=True).exists()


def test_one_action_runs_grens_study(project, client_as, run_jobs, tiny_encoder, settings, tmp_path, monkeypatch):  # noqa: F811
    settings.CACHE_FOLDER = tmp_path / "cache"
    fill(project, 90)
    south = fill(project, 90, "south")
    form = {"field": "hate", "first": "north", "new": "south", "model": tiny_encoder, "epochs": 1}
    client, url = client_as(project, "admin"), reverse("gren_study", args=[project.pk])
    assert "two different domains" in client.post(url, form | {"new": "north"}).text
    with LLMServer(answer=lambda post: str(int(any(cue in post for cue in CUES[1])))) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        study = client.post(url, form | {"llm_model": "loopback-chat"}).url
        run_jobs()
    assert set(server.posts) == {post.text for post in south if post.split == "test"}
    page = client.get(study)
    tables = page.context["tables"]
    assert [table.title[:7] for table in tables] == [f"Table {number}" for number in range(3, 8)]
    assert [len(table.rows) for table in tables] == [2, 2, 3, 2, 2]
    _, _, *baseline = (cell if isinstance(cell, int) else cell.value for cell in tables[2].rows[0][:6])
    (_, *harmless), (_, *hateful) = tables[3].rows
    assert [cell.value for cell in [*harmless, *hateful]] == [
        baseline[0],
        baseline[1],
        0,
        0,
        0,
        0,
        baseline[2],
        baseline[3],
    ]
    assert sum(baseline) == len(ids(project, domain="south", split="test"))
    assert "epochs 1 (there 3)" in page.text
    for run in project.runs.filter(kind="model"):
        assert not seen(run) & ids(project, domain="south")
        assert ("none of them test posts" in " ".join(run.report["notes"])) == bool(Plan.of(run).test_domain)
    last = project.runs.latest("pk")
    assert [row[1] for row in last.report["tables"][0]["rows"]] == ["reused"] * 4 + ["trained"] * 2
