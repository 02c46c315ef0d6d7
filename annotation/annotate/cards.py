"""What the annotate page is sent. Nothing here may come from another person's answer."""

from typing import Any

from annotation import sql
from annotation.core.rules import Answers
from annotation.core.scheme import Scheme
from annotation.models import Annotation, Annotator, Label, Post, Project
from annotation.posts import thread_context
from annotation.queue.answering import suggestion
from annotation.queue.marking import is_right
from annotation.queue.serving import Lease, Stop, answered_today, next_lease

POST_COLUMNS = ["id", "project_id", "domain", "subforum", "thread", "position", "author", "text", "quoted"]
POST = f"SELECT {', '.join(POST_COLUMNS)} FROM annotation_post WHERE id = %s"
# A gold check looks like any other post.
BANNERS = {
    "training": "Training round: you will see the settled answer after each post.",
    "qualification": "Qualification test: your answers are marked at the end.",
}


def next_card(project: Project, annotator: Annotator) -> dict[str, Any]:
    lease = next_lease(project, annotator)
    counts = {"today": answered_today(annotator), "total": annotator.answered}
    if isinstance(lease, Stop):
        return {"stop": lease.value, **counts}
    shown = shown_suggestion(project, annotator, lease)
    return {
        "slot": lease.slot_id,
        "banner": BANNERS.get(lease.purpose),
        **post_card(project, lease.post_id),
        **shown,
        **counts,
    }


def correction_card(project: Project, annotation: Annotation) -> dict[str, Any]:
    earlier = annotation.annotator.annotations.filter(pk__lt=annotation.pk).order_by("-pk").values_list("pk", flat=True)
    was = " It was “not applicable”." if annotation.answers is None else ""
    return {
        "annotation": annotation.pk,
        "previous": earlier.first(),
        "answers": project.scheme.asked(annotation.answers or {})[0],
        "banner": f"You are correcting an earlier answer.{was} “Skip” leaves it as it is.",
        **post_card(project, annotation.post_id),
    }


def post_card(project: Project, post_id: int) -> dict[str, Any]:
    post = Post(**dict(zip(POST_COLUMNS, sql.rows(POST, [post_id])[0], strict=True)))
    if not project.scheme.context:
        return {"text": post.text, "quoted": post.quoted}
    return {
        "text": post.text,
        "quoted": post.quoted,
        "place": post.place,
        "author": post.author,
        "context": thread_context(post),
    }


def shown_suggestion(project: Project, annotator: Annotator, lease: Lease) -> dict[str, Any]:
    suggested, visible = suggestion(project, annotator, lease)
    if not (suggested and visible):
        return {}
    return {"shown": suggested, "banner": f"The model suggests: {in_words(project.scheme, suggested)}."}


def in_words(scheme: Scheme, values: Answers) -> str:
    fields = [field for field in scheme.by_name.values() if field.name in values]
    return "; ".join(f"{field.label}: {field.name_of(values[field.name])}" for field in fields)


def training_feedback(project: Project, annotation_id: int) -> dict[str, Any] | None:
    annotation = Annotation.objects.filter(pk=annotation_id, purpose=Annotation.Purpose.TRAINING).first()
    label = annotation and Label.objects.filter(post=annotation.post_id).first()
    if not (annotation and label and label.values):
        return None
    scheme = project.scheme
    given = scheme.values(annotation.answers or {})
    differing = {name: value for name, value in label.values.items() if given.get(name) != value}
    right = is_right(scheme, annotation.answers, label.values)
    opening = "That is the settled label." if right else "The settled label is different."
    details = f" Settled answers that differ from yours: {in_words(scheme, differing)}." if differing else ""
    return {"right": right, "text": opening + details, "fields": list(differing)}


def outcome(scheme: Scheme, answers: Answers) -> dict[str, Any]:
    """What the form shows for the current answers: which fields are asked, and each rule's label with its clause."""
    fields = scheme.by_name
    usable = {name: value for name, value in answers.items() if name in fields and fields[name].accepts(value)}
    verdicts = [
        {
            "rule": fields[name].label,
            "value": verdict.value,
            "label": "not decided yet" if verdict.value is None else fields[name].name_of(verdict.value),
            "clause": verdict.clause.label if verdict.clause else "no clause applies" if verdict.value == 0 else "",
        }
        for name, verdict in scheme.verdicts(usable).items()
    ]
    return {"unasked": sorted(scheme.asked(usable)[1]), "verdicts": verdicts}


def form_context(scheme: Scheme) -> dict[str, Any]:
    """The context of annotate/form.html."""
    return {
        "scheme": scheme,
        "form_rows": [(field, scheme.keys[field.name]) for field in scheme.form_fields],
        "form_setup": {"defaults": scheme.defaults, "outcome": outcome(scheme, scheme.defaults)},
    }
