import json
from io import BytesIO
from pathlib import Path

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from annotation import events
from annotation.core.errors import UserError
from annotation.core.scheme_format import BUILTIN, builtin_scheme, parse_scheme, read_scheme, scheme_data
from annotation.models import Estimate, Revision
from annotation.predictions import Predicted, store
from annotation.schemes import changes, edits, services
from annotation.schemes.clauses import clause_counts
from annotation.schemes.preview import preview
from models_app.predictions import create_run
from tests.support import make_posts, make_project, set_gold, vote


@pytest.fixture
def project(db):
    """Ann and Bob agree on all but post 3. By the rule, posts 2, 3 and 4 are hate."""
    project = make_project("imsypp", overlap=2)
    posts = make_posts(project, 6)
    for name, types in (("ann", [0, 1, 2, 2, 3, 0]), ("bob", [0, 1, 2, 3, 3, 0])):
        vote(
            project,
            name,
            {p: {"type": t} | ({"target": 1} if t > 1 else {}) for p, t in zip(posts, types, strict=True)},
        )
    return project


@pytest.fixture
def redefined():
    heard = []

    def listen(fields, **kwargs):
        heard.append(fields)

    events.labels_redefined.connect(listen)
    yield heard
    events.labels_redefined.disconnect(listen)


def labels(project, name):
    return [label.values.get(name) for label in project.labels.order_by("pk")]


def save(project):
    return services.save_draft(project, services.fingerprint(services.draft_of(project)))


def only_violent(data):
    del data["rules"][0]["any"][0]


def change_type(project, change):
    def edit(data):
        field = json.loads(json.dumps(data["fields"][0]))
        change(field)
        edits.put_field(data, "type", field)

    return services.edit_draft(project, edit)


@pytest.mark.parametrize("small", [True, False])
def test_a_rule_changes_labels_only_when_saved_and_as_previewed(project, redefined, run_jobs, monkeypatch, small):
    monkeypatch.setattr(services, "MAX_LIVE_ROWS", 1000 if small else 0)
    for field in ("hate", "type"):
        create_run(project, name=field, kind="model", field=field)
    draft = services.edit_draft(project, only_violent)
    [found] = preview(project, draft=scheme_data(draft), version=str(project.scheme_version_id))["fields"]
    assert labels(project, "hate") == [0, 0, 1, 1, 1, 0]
    assert [flip[:3] for flip in found["flips"]] == [["hate", "not hate", 1], ["hate", "tied", 1]]
    assert [(f["value"], f["n"]) for f in found["prevalence"]] == [(0.5, 6), (0.2, 5)]
    # 3 of 12 ratings are hate and one pair differs: 1 - (2/12) / (2 * 3 * 9 / (12 * 11)).
    assert [f["value"] for f in found["alpha"]] == pytest.approx([1, 16 / 27])

    save(project)
    assert project.jobs.exists() != small
    run_jobs()
    assert labels(project, "hate") == [0, 0, 0, None, 1, 0]
    assert redefined[0] == ["hate"]
    assert dict(project.runs.values_list("name", "stale")) == {"hate": True, "type": False}
    assert scheme_data(project.scheme_versions.get(number=1).scheme) == scheme_data(builtin_scheme("imsypp"))


def test_an_old_dawid_skene_estimate_does_not_outlive_its_rule(project):
    project.aggregation = "dawid_skene"
    project.save()
    Estimate.objects.create(project=project, post=project.posts.order_by("pk")[2], values={"hate": 1})
    services.edit_draft(project, only_violent)
    save(project)
    assert labels(project, "hate")[2] == 0
    assert project.jobs.get().title == "Fit Dawid-Skene again"


def test_renaming_retiring_and_adding_change_no_label(project, redefined):
    change_type(project, lambda field: field["options"][1].update(label="rude", retired=True))
    new = {"name": "irony", "label": "Irony", "options": [{"code": 0, "label": "no"}, {"code": 1, "label": "yes"}]}
    draft = services.edit_draft(project, lambda data: data["fields"].append(new))
    assert changes.differences(project.scheme, draft) == [
        "Type of speech: renamed “inappropriate” to “rude”.",
        "Type of speech: retired “rude”; its answers stay.",
        "Added the field “Irony”. Older answers count as “not asked”.",
    ]
    save(project)
    assert (labels(project, "type"), labels(project, "irony")) == ([0, 1, 2, None, 3, 0], [None] * 6)
    assert redefined == []


def test_a_merge_carries_the_rules_along_and_can_be_undone(project):
    draft = change_type(project, lambda field: field["options"][3].update(merged_into=2))
    assert [clause.when for clause in draft.rules[0].any] == [{"type": [2]}, {"type": [2]}]
    save(project)
    assert (labels(project, "type"), labels(project, "hate")) == ([0, 1, 2, 2, 2, 0], [0, 0, 1, 1, 1, 0])
    onward = change_type(project, lambda field: field["options"][2].update(merged_into=1))
    assert onward.field("type").merges == {2: 1, 3: 1}
    services.replace_draft(project, builtin_scheme("imsypp"))
    save(project)
    assert labels(project, "type") == [0, 1, 2, None, 3, 0]


def test_nothing_that_is_in_use_can_be_dropped(project):
    first = project.annotations.first()
    Revision.objects.create(annotation=first, answers={"type": 2, "target": 5}, scheme_version=project.scheme_version)
    set_gold(project, {first.post: {"hate": 1}})
    for change in (
        lambda data: data["fields"][0]["options"].pop(1),
        lambda data: data["fields"][1]["options"].pop(4),
        lambda data: data["fields"][1].update(type="multiple"),
        lambda data: data["fields"].__delitem__(slice(1, 3)),
        lambda data: edits.remove(data, "hate"),
    ):
        with pytest.raises(UserError, match="stored answers use it"):
            services.edit_draft(project, change)
    assert services.draft_of(project) is project.scheme


def test_what_is_unused_can_go_unless_it_comes_into_use_before_saving(project):
    services.edit_draft(project, lambda data: edits.remove(data, "target_note"))
    vote(project, "cy", {project.posts.first(): {"type": 2, "target": 12, "target_note": "cyclists"}})
    with pytest.raises(UserError, match="Retire it instead"):
        save(project)
    store().import_run(project, "svm", "hate", [Predicted(project.posts.first().pk, 1)], "test")
    with pytest.raises(UserError, match="the run “svm” predicts it"):
        services.edit_draft(project, lambda data: edits.remove(data, "hate"))


def test_only_the_reviewed_draft_is_saved(project):
    reviewed = services.fingerprint(services.edit_draft(project, only_violent))
    services.edit_draft(project, lambda data: edits.duplicate(data, "hate"))
    with pytest.raises(UserError, match="changed since this preview"):
        services.save_draft(project, reviewed)


def test_a_rule_is_redefined_by_what_it_reads_and_not_by_its_wording():
    old = builtin_scheme("forum14")
    data = old.model_dump()
    data["rules"][0]["any"].reverse()
    data["rules"][0]["any"][0]["label"] = "Reworded"
    assert changes.affected(old, parse_scheme(data)) == []
    fields, index = edits.locate(data, "aggressiveness")
    fields[index]["options"][1]["merged_into"] = 2
    assert changes.affected(old, parse_scheme(data)) == ["aggressiveness", "hate"]


def test_clauses_count_where_they_fire_and_where_they_decide_alone(db):
    project = make_project("forum14")
    forms = [{}, {"hatred": 1}, {"hatred": 1, "threat": 1}, {"threat": 1, "sarcasm_irony": 2}, {"sarcasm_irony": 2}]
    answers = [project.scheme.defaults | form for form in forms] + [{"hate": 1}, None]
    vote(project, "ann", dict(zip(make_posts(project, 7), answers, strict=True)))
    [rule] = clause_counts(project, version=str(project.scheme_version_id))["rules"]
    assert (rule["decided"], rule["positive"]) == (5, 2)
    assert [(c["fired"], c["alone"]) for c in rule["clauses"]] == [(2, 1), (2, 0), *[(0, 0)] * 4, (2, 1)]
    assert rule["clauses"][0]["share"]["value"] == 0.4


@pytest.mark.parametrize("name", BUILTIN)
def test_an_exported_scheme_imports_as_itself(db, client_as, name):
    source, target = make_project(name, name="source"), make_project("imsypp" if name == "binary" else "binary")
    file = client_as(source, "researcher").get(reverse("download_scheme", args=[source.pk])).content
    client_as(target, "admin").post(reverse("load_scheme", args=[target.pk]), {"file": SimpleUploadedFile("s", file)})
    save(target)
    assert scheme_data(target.scheme) == scheme_data(source.scheme)


def test_a_broken_file_or_step_names_the_clause_and_keeps_the_draft(project, client_as):
    client, data = client_as(project, "admin"), scheme_data(project.scheme)
    data["rules"][0]["any"][1]["when"] = {"type": [9]}
    file = SimpleUploadedFile("s.json", json.dumps(data).encode())
    assert "clause “Violent”" in client.post(reverse("load_scheme", args=[project.pk]), {"file": file}).text
    moved = client.post(reverse("arrange_scheme", args=[project.pk]), {"name": "target", "step": "up"})
    assert "That would break the scheme" in moved.text
    assert services.draft_of(project) is project.scheme


def test_the_manuals_example_is_a_scheme_that_works():
    example = (Path(__file__).parents[2] / "docs/schemes.md").read_text().split("```json")[1].split("```")[0]
    scheme = read_scheme(BytesIO(example.encode()))
    assert [scheme.values({"tone": 2, "aimed_at": [2], "quoting": code})["hate"] for code in (0, 1)] == [1, 0]
