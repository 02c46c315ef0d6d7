"""The exports of Label Studio, doccano and Prodigy, each turned into a row per annotation."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from annotation.core.errors import UserError
from annotation.importing.reading.records import flatten
from annotation.importing.reading.table import cell_text, fold
from annotation.importing.values import label_key

Json = dict[str, Any]


@dataclass
class Findings:
    """The columns that turned out to hold answers and predictions, in the order of their first appearance."""

    questions: dict[str, None] = field(default_factory=dict)
    free_texts: dict[str, None] = field(default_factory=dict)
    predictions: dict[str, str] = field(default_factory=dict)  # column: the question that it answers


@dataclass(frozen=True)
class Tool:
    name: str
    wrote: Callable[[Json], bool]
    rows: Callable[[Json, str, Findings], Iterator[Json]]  # from a record and its file's name


def _objects(value: Any) -> list[Json]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _question(name: Any) -> str:
    return label_key(cell_text(name)) or "label"


def _studio_answers(judgement: Json) -> Json:
    answers = {}
    for result in _objects(judgement.get("result")):
        value = flatten({"": result.get("value")})
        for kind in (".choices", ".rating", ".number", ".taxonomy"):
            if kind in value and ".start" not in value:  # a span's choice is not about the whole post
                answers[_question(result.get("from_name"))] = value[kind]
    return answers


def _studio_free_texts(annotation: Json, post: Json) -> Json:
    """A text box may be named like a column of the task, even like the post's text, which it must not replace."""
    texts = {}
    for result in _objects(annotation.get("result")):
        value, name = flatten({"": result.get("value")}), _question(result.get("from_name"))
        if isinstance(value.get(".text"), list) and ".start" not in value:
            column = f"{name} (answer)" if name in map(fold, post) else name
            texts[column] = " ".join("; ".join(map(cell_text, value[".text"])).split())
    return texts


def _studio_person(person: Any) -> str:
    if isinstance(person, dict):
        person = person.get("email") or person.get("id")
    name = cell_text(person) or "0"
    return f"Label Studio user {name}" if name.isdecimal() else name


def _label_studio(task: Json, file_name: str, findings: Findings) -> Iterator[Json]:
    post = {"id": task.get("id")} | flatten(task.get("data") or {})
    for prediction in _objects(task.get("predictions")):
        model = cell_text(prediction.get("model_version")) or "Label Studio"
        for question, answer in _studio_answers(prediction).items():
            post[f"{model}: {question}"] = answer
            findings.predictions[f"{model}: {question}"] = question
    annotations = _objects(task.get("annotations"))
    for annotation in annotations:
        answers, texts = _studio_answers(annotation), _studio_free_texts(annotation, post)
        findings.questions.update(dict.fromkeys(answers))
        findings.free_texts.update(dict.fromkeys(texts))
        # The task's own data may have a column with a question's name; it is nobody's answer.
        yield (
            post
            | dict.fromkeys(findings.questions)
            | answers
            | texts
            | {
                "annotator": _studio_person(annotation.get("completed_by")),
                "skipped": bool(annotation.get("was_cancelled")),
                "seconds": annotation.get("lead_time"),
            }
        )
    if not annotations:
        yield post | dict.fromkeys(findings.questions) | {"annotator": ""}


def _doccano(example: Json, file_name: str, findings: Findings) -> Iterator[Json]:
    """doccano writes a file per annotator, named after them; its first versions listed them in each record."""
    findings.questions["label"] = None
    post = flatten({key: value for key, value in example.items() if key not in ("annotations", "cats")})
    for annotation in _objects(example.get("annotations")):
        yield post | {"label": annotation.get("label"), "annotator": f"doccano user {annotation.get('user')}"}
    if not example.get("annotations"):
        yield post | {"label": example.get("label", example.get("cats")), "annotator": file_name}


def _prodigy(task: Json, file_name: str, findings: Findings) -> Iterator[Json]:
    """A choice task lists what was chosen in `accept`; a binary one accepts or rejects its `label`."""
    verdict, question = label_key(cell_text(task.get("answer"))), "label"
    if verdict not in ("accept", "reject", "ignore", ""):
        raise UserError(f"The task “{cell_text(task.get('text'))[:40]}” has the unknown answer “{verdict[:40]}”.")
    if "options" in task or "accept" in task:
        answer, skipped = task.get("accept"), verdict != "accept"
    else:
        question = _question(task.get("label"))
        answer, skipped = verdict == "accept", verdict not in ("accept", "reject")
    findings.questions[question] = None
    meta = task["meta"] if isinstance(task.get("meta"), dict) else {}
    yield flatten(meta) | {
        "id": task.get("id", meta.get("id", task.get("_input_hash"))),
        "text": task.get("text"),
        "annotator": task.get("_annotator_id") or task.get("_session_id") or file_name,
        "skipped": skipped,
        question: None if skipped else answer,
    }


def _is_doccano(record: Json) -> bool:
    if any("user" in annotation for annotation in _objects(record.get("annotations"))):
        return True
    return "annotator" not in record and isinstance(record.get("label", record.get("cats")), list)


TOOLS = (
    Tool(
        "Label Studio", lambda record: isinstance(record.get("data"), dict) and "annotations" in record, _label_studio
    ),
    Tool(
        "Prodigy", lambda record: "answer" in record and ("_input_hash" in record or "_task_hash" in record), _prodigy
    ),
    Tool("doccano", _is_doccano, _doccano),
)
