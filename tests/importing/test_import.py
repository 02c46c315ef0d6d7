import json
import sqlite3
from datetime import UTC, datetime

import pytest

from annotation.core.errors import UserError
from annotation.importing import limits
from annotation.models import Revision, Skip
from annotation.posts import post_count
from tests.files_support import judgements, labels
from tests.support import command, make_member, make_project


def counts(created=0, existing=0, annotations=0, empty=0):
    return {"created": created, "existing": existing, "annotations": annotations, "empty": empty}


def notes(project):
    return " ".join(project.imports.latest("pk").notes)


def test_columns_named_like_options_need_none_and_the_rest_is_metadata(project, load):
    content = ",ID,Text,thread,domain,time,split,author,kind\n0,7.0, NA ,t1,forum,31/01/2024,dev,Kim,slur\n1,8,,,,,,,\n"
    assert load(project, content) == counts(created=1, empty=1)
    post = project.posts.get()
    assert (post.external_id, post.text, post.thread, post.domain) == ("7", " NA ", "t1", "forum")
    assert (post.time, post.split) == (datetime(2024, 1, 31, tzinfo=UTC), "validation")
    assert post.meta == {"kind": "slur"}
    assert post.author.startswith("anon-")


def test_importing_twice_adds_nothing(project, load):
    content = "text,gold,a,b,model\nsame,1,1,0,0.9\nsame,0,0,,0.1\nother,,1,1,\n"
    options = ("--gold", "gold", "--raters", "[ab]", "--prediction", "m=model")
    assert load(project, content, *options) == counts(created=3, annotations=5)
    before = labels(project), judgements(project)
    assert load(project, content.replace("\n", "\r\n"), *options) == counts(existing=3)
    assert (labels(project), judgements(project)) == before
    assert (Revision.objects.count(), project.runs.get().predictions.count()) == (5, 2)


def test_no_answer_is_never_not_hate(project, load):
    content = "id,text,gold,ann,llm\n1,a,,,\n2,b,NA,skip,refused\n3,c,,not applicable,failed\n4,d,0,0,0\n"
    load(project, content, "--gold", "gold", "--raters", "ann", "--prediction", "llm=llm")
    assert {key: values for key, values in labels(project).items() if values} == {"4": {"hate": 0}}
    assert judgements(project) == {("3", "ann", 1): None, ("4", "ann", 1): {"hate": 0}}
    assert Skip.objects.get().post.external_id == "2"
    stored = project.runs.get().predictions.order_by("post").values_list("label", "outcome")
    assert list(stored) == [(None, "refused"), (None, "failed"), (0, "labelled")]


def test_a_glob_never_takes_a_machine_for_a_person(project, load):
    load(
        project,
        "id,text,label_1,label_gpt,annotator\n1,a,1,0,Kim\n",
        "--raters",
        "label_*",
        "--prediction",
        "g=label_gpt",
    )
    assert list(judgements(project)) == [("1", "label_1", 1)]
    assert project.posts.get().meta == {}


def test_a_persons_nth_row_is_round_n(project, load, monkeypatch):
    monkeypatch.setattr("annotation.importing.staging.BATCH_ROWS", 2)
    content = "id,text,who,hate\n1,a,ann,1\n1,a,bo,0\n2,b,ann,0\n1,a,ann,0\n"
    assert load(project, content, "--annotator", "who") == counts(created=2, annotations=4)
    assert judgements(project)["1", "ann", 2] == {"hate": 0}
    assert load(project, content, "--annotator", "who") == counts(existing=2)


def test_gold_gives_the_derived_label_and_may_be_derived_itself(db, load):
    project = make_project("imsypp")
    content = "id,text,type,target\n1,a,0. appropriate,\n2,b,2. offensive,3. islamophobia\n"
    load(project, content, "--gold", "type=type", "--gold", "target=target")
    load(project, "id,text,label\n3,c,1\n", "--gold", "label")
    assert labels(project) == {"1": {"type": 0, "hate": 0}, "2": {"type": 2, "target": 3, "hate": 1}, "3": {"hate": 1}}


def test_a_derived_answer_that_the_rule_gives_is_left_to_the_rule(db, load):
    project = make_project("imsypp")
    load(project, "id,text,annotator,type,hate\n1,a,ann,2,1\n2,b,ann,2,0\n")
    assert list(judgements(project).values()) == [{"type": 2}, {"type": 2, "hate": 0}]


def test_a_second_file_adds_fields_metadata_and_predictions_by_id_alone(db, load):
    project = make_project("imsypp")
    load(project, "id,text,ann\n1,a,2\n", "--field", "type", "--raters", "ann")
    assert load(project, "id,ann,site\n1,7,x\n", "--field", "target", "--raters", "ann") == counts(0, 1, 1)
    assert judgements(project) == {("1", "ann", 1): {"type": 2, "target": 7}}
    assert project.posts.get().meta == {"site": "x"}
    with pytest.raises(UserError, match="no post “2”"):
        load(project, "id,score\n1,0.5\n2,0.5\n", "--prediction", "m=score")
    assert not project.runs.exists()


def test_scores_keep_their_value_and_plain_labels_have_none(project, load):
    load(project, "text;s;l\na;0,25;1\nb;1;0\n", "--prediction", "scores=s", "--prediction", "plain=l")
    stored = {
        run.name: list(run.predictions.order_by("post").values_list("label", "score")) for run in project.runs.all()
    }
    assert stored == {"scores": [(0, 0.25), (1, 1.0)], "plain": [(1, None), (0, None)]}


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        ("id,text\n1,a\n2,b\n1,c\n", (), "Row 4, column “id”: row 2 has the same id and a different text"),
        ("id,text\n1,a\n,b\n", (), "Row 3, column “id”: the row has a text but no id"),
        ("id,text\n1.25325E+18,a\n", (), "spreadsheet has rounded"),
        ("text,l\na,1\nb,maybe\nc,hateful\n", ("--gold", "l"), "Row 3, column “l”: “maybe”.*maybe=CODE,hateful=1"),
        ("id,text,l\n1,a,1\n1,a,0\n", ("--gold", "l"), "row 2 gives the same post different gold"),
        ("text,l\na,x\n", ("--gold", "l", "--map", "x=7"), "mapped to “7”"),
        ("text,l\na,1\n", ("--raters", "r_*"), "No column matches"),
        ("text,l\na,1\n", ("--raters", "*"), "Narrow the pattern"),
        ("text,l\na,1\n", ("--gold", "kind=l"), "no field “kind”"),
        ("text,l\na,1\n", ("--annotator", "l"), "no column is named like a field"),
        ("text,annotator,hate\na,,1\n", (), "no annotator"),
        ("tweet,l\na,1\n", (), "--text tweet"),
        ("text,time\na,01/02/2024\n", (), "--date-order dmy or mdy"),
        ("text,split\na,holdout\n", (), "Row 2, column “split”"),
        ("text,s\na,0.5\nb,75\n", ("--prediction", "m=s"), "Row 3, column “s”"),
        ("text\na\n" + "b" * (limits.POST_CHARACTERS + 1), (), "Row 3.*limit is 100,000"),
        ("id,text\n1,\n2, \n", (), "“text” is empty throughout"),
        ("text\na\n", ("--encoding", "klingon"), "not an encoding"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_file_names_the_cause_and_leaves_nothing(project, load, content, options, cause):
    with pytest.raises(UserError, match=cause):
        load(project, content, *options)
    assert not (project.posts.exists() or project.annotators.exists() or project.runs.exists())


def test_an_ambiguous_date_follows_its_column_or_the_option(project, load):
    load(project, "id,text,time\n1,a,01/02/2024\n2,b,02/25/2024\n")
    load(project, "id,text,time\n3,c,01/02/2024\n", "--date-order", "dmy")
    assert [post.time.month for post in project.posts.order_by("pk")] == [1, 2, 2]


def test_a_file_that_contradicts_the_project_changes_nothing_unless_told_to(project, load):
    load(project, "id,text,l\n1,a,0\n", "--gold", "l")
    with pytest.raises(UserError, match="Row 3.*has a different text"):
        load(project, "id,text\n2,new\n1,edited\n")
    with pytest.raises(UserError, match="gold label for hate is 1 here, but 0"):
        load(project, "id,text,l\n2,new,0\n1,a,1\n", "--gold", "l")
    assert post_count(project) == 1
    load(project, "id,text,l\n1,a,1\n", "--gold", "l", "--replace")
    assert labels(project) == {"1": {"hate": 1}}
    assert load(project, "id,text\n1,edited\n", "--domain-name", "elsewhere") == counts(created=1)


def test_a_rater_is_not_taken_for_the_member_of_that_name(project, load):
    project.annotators.get_or_create(name="ann", user=make_member(project, "annotator", "ann"))
    load(project, "id,text,ann\n1,a,1\n", "--raters", "ann")
    assert list(judgements(project)) == [("1", "ann (imported)", 1)]


def test_warnings_about_a_leaking_split_and_too_few_votes(db, load):
    project = make_project(overlap=2)
    load(project, "text,thread,split,ann\na,t,train,1\nb,t,test,0\n", "--raters", "ann")
    assert [post.split for post in project.posts.order_by("pk")] == ["train", "test"]
    assert "parts 1 of its posts from their thread" in notes(project)
    assert "wants 2 judgements of each: 2" in notes(project)


def test_label_studio_with_annotators_skips_and_predictions(project, load):
    def choice(label):
        return [{"from_name": "verdict", "type": "choices", "value": {"choices": [label]}}]

    annotations = [
        {"completed_by": {"email": "ann@example.org"}, "result": choice("Bad"), "lead_time": 4.5},
        {"completed_by": 2, "result": [], "was_cancelled": True},
    ]
    predictions = [{"model_version": "v1", "result": choice("Fine")}]
    tasks = [
        {"id": 1, "data": {"text": "a"}, "annotations": annotations, "predictions": predictions},
        {"id": 2, "data": {"text": "b"}, "annotations": []},
    ]
    assert load(project, json.dumps(tasks), "--map", "Bad=1,Fine=0", name="tasks.json") == counts(2, 0, 1)
    assert judgements(project) == {("1", "ann@example.org", 1): {"hate": 1}}
    assert project.annotations.get().seconds == 4.5
    assert Skip.objects.get().annotator.name == "Label Studio user 2"
    assert project.runs.get().predictions.get().label == 0
    assert [post.meta for post in project.posts.all()] == [{}, {}]


def test_label_studio_free_text_fills_a_text_field_or_is_reported(db, load):
    project = make_project("imsypp")
    result = [
        {"from_name": "verdict", "value": {"choices": ["offensive"]}},
        {"from_name": "target_note", "value": {"text": ["cyclists", "on\nroads"]}},
        {"from_name": "text", "value": {"text": ["Hard to say"]}},
        {"from_name": "span", "value": {"start": 0, "end": 1, "text": "a"}},
    ]
    tasks = [{"id": 1, "data": {"text": "a"}, "annotations": [{"completed_by": "ann", "result": result}]}]
    load(project, json.dumps(tasks), "--field", "type", name="tasks.json")
    assert judgements(project) == {("1", "ann", 1): {"type": 2, "target_note": "cyclists; on roads"}}
    assert list(project.posts.values_list("text", "meta")) == [("a", {})]
    assert "“text (answer)” fits no field and is left out" in notes(project)


def test_prodigy_binary_and_choice_tasks(db, load):
    binary, choice = make_project(), make_project("imsypp")
    task = {"text": "a", "_input_hash": -5, "_task_hash": 1}
    verdicts = {"ann": "accept", "bo": "reject", "cy": "Ignore"}
    load(binary, [task | {"label": "HATE", "_annotator_id": who, "answer": said} for who, said in verdicts.items()])
    load(
        choice, [task | {"options": [], "accept": ["violent"], "answer": "accept"}], "--field", "type", name="di.jsonl"
    )
    assert judgements(binary) == {("-5", "ann", 1): {"hate": 1}, ("-5", "bo", 1): {"hate": 0}}
    assert Skip.objects.get().annotator.name == "cy"
    assert judgements(choice) == {("-5", "di", 1): {"type": 3}}


def test_accepting_a_negated_label_is_not_read_as_hate(project, load):
    tasks = [{"text": "a", "_input_hash": 1, "label": "NOT_HATE", "_annotator_id": "ann", "answer": "accept"}]
    assert load(project, tasks) == counts(created=1)
    assert "fits no field" in notes(project)
    load(project, tasks, "--answer", "hate=not_hate", "--map", "true=0,false=1")
    assert judgements(project) == {("1", "ann", 1): {"hate": 0}}


def test_doccano_labels_are_answers_once_they_are_mapped(project, load):
    examples = [{"id": 1, "text": "a", "label": ["Nasty"]}, {"id": 2, "text": "b", "label": []}]
    assert load(project, examples, name="ann.jsonl") == counts(created=2)
    assert "fits no field" in notes(project)
    assert load(project, examples, "--map", "nasty=1", name="ann.jsonl") == counts(existing=2, annotations=1)
    assert judgements(project) == {("1", "ann", 1): {"hate": 1}}


def test_grens_annotation_database(db, tmp_path):
    project = make_project("forum14")
    fields = [field.name for field in project.scheme.fields]
    with sqlite3.connect(tmp_path / "posts.db") as database:
        database.execute(f"CREATE TABLE posts (id, forum, url, text, {', '.join(fields)})")
        rows = [
            (1, "flashback", "u", "a", *(int(f == "threat") for f in fields)),
            (2, "familjeliv", "u", "b", *[None] * 14),
        ]
        database.executemany(f"INSERT INTO posts VALUES ({', '.join('?' * 18)})", rows)
    database.close()
    assert command("import_data", project.name, tmp_path / "posts.db") == counts(created=2)
    assert list(project.posts.order_by("pk").values_list("domain", flat=True)) == ["flashback", "familjeliv"]
    assert {key: (values["hate"], len(values)) for key, values in labels(project).items()} == {"1": (1, 15)}


HATEFUL = "--map hateful=1,non-hateful=0"


@pytest.mark.parametrize(
    ("file", "scheme", "options", "expected"),
    [
        ("hatecheck/all_annotations.csv", "binary", f"--text test_case --raters label_[0-9]* {HATEFUL}", (3901, 19505)),
        ("hatecheck/all_cases.csv", "binary", f"--text test_case --gold label_gold {HATEFUL}", (3901, 0)),
        ("paradigms/annotations_g1.csv", "binary", f"--raters label_* {HATEFUL}", (200, 4000)),
        ("convabuse/ratings.csv", "binary", "--id item --answer severity --map 2=1,3=1,4=1", (4185, 12768)),
        ("stormfront/sentences.csv", "binary", "--thread post_id --gold label --map noHate=0", (10534, 0)),
        ("fox/comments.jsonl", "forum14", "--thread title --gold label", (1528, 0)),
        ("edos/edos_labelled_aggregated.csv", "binary", "--id rewire_id", (20000, 0)),
        ("imsypp-nl/IMSyPP_NL_evaluation.csv", "imsypp", "--text doc --gold type=type --gold target=target", (2858, 0)),
        ("gpt-toxic/400_piece.csv", "binary", "--text tweet --raters ?T_C --prediction gpt4=G4T_C", (400, 800)),
        ("exports/label-studio.json", "binary", HATEFUL, (31, 61)),
        ("exports/doccano-example.jsonl", "binary", "--map negative=1,positive=0", (3, 3)),
    ],
)  # fmt: skip
def test_public_data_sets_import_as_they_are(db, shared_data, file, scheme, options, expected):
    result = command("import_data", make_project(scheme).name, shared_data / file, *options.split())
    assert result == counts(created=expected[0], annotations=expected[1])
