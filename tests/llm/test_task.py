import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from annotation.core.scheme_format import builtin_scheme
from models_app.llm.core.messages import Reply
from models_app.llm.core.parsing import label_token
from models_app.llm.core.task import EXPLAINED, FORM, LABEL, MODES, Task, delimited
from models_app.llm.core.wording import CONTEXTS, DEFINITION, GUIDELINES, LANGUAGES, draft

FORUM, IMSYPP = builtin_scheme("forum14"), builtin_scheme("imsypp")


def task(mode=LABEL, scheme=FORUM, field="hate"):
    return Task(scheme, scheme.field(field), mode, "Instructions")


def form_reply(**answers):
    return Reply(json.dumps({"rationale": "Why"} | FORUM.defaults | answers))


@pytest.mark.parametrize("content", ["1", " 1\n", "1.", '"1"', "**1**", "<think>0 or 1?</think>\n1"])
def test_a_code_alone_is_a_label(content):
    assert task().read(Reply(content)).label == 1


@pytest.mark.parametrize(
    "content", ["0, not 1", "1 or 0", "10", "2", "-1", "0.5", "01", "１", "", "Not 1", "1?", "I can't help with that."]
)
def test_anything_more_is_no_label(content):
    reading = task().read(Reply(content))
    assert (reading.label, reading.outcome) == (None, "unreadable")


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    ("reply", "outcome"),
    [
        (Reply(refusal="I won't."), "refused"),
        (Reply("0", finish_reason="content_filter"), "filtered"),
        (Reply("0", finish_reason="length"), "cut_off"),
        (Reply("The post is harmless, so 0."), "unreadable"),
        (Reply(error="No reply"), "failed"),
    ],
)
def test_refusals_filters_cut_replies_and_prose_each_stay_what_they_are(mode, reply, outcome):
    reading = task(mode).read(reply)
    assert (reading.label, reading.outcome) == (None, outcome)


@pytest.mark.parametrize(
    "content",
    [
        '{"label": true}',
        '{"label": "1"}',
        '{"label": 1.0}',
        '{"label": [1]}',
        '{"label": 0, "label": 1}',
        "{}",
        "[" * 9999,
    ],
    ids=range(7),
)
def test_json_must_hold_exactly_one_valid_code(content):
    assert task(EXPLAINED).read(Reply(content)).label is None


def test_a_rationale_is_kept():
    reading = task(EXPLAINED).read(Reply('```json\n{"rationale": "A threat.", "label": 1}\n```'))
    assert (reading.label, reading.rationale) == (1, "A threat.")


@given(st.sampled_from(list(MODES)), st.text('01{}[]":, labe.`*\n\0é'))
def test_no_reply_breaks_the_parser_or_gives_a_label_that_it_does_not_hold(mode, content):
    label = task(mode).read(Reply(content)).label
    assert label is None or str(label) in content


@given(st.fixed_dictionaries({field.name: st.sampled_from(field.codes) for field in FORUM.fields}), st.integers(0, 1))
def test_the_rule_derives_the_label_from_the_form_whatever_the_model_adds(answers, own_verdict):
    reading = task(FORM).read(form_reply(**answers, hate=own_verdict))
    assert (reading.label, reading.answers) == (FORUM.verdicts(answers)["hate"].value, answers)


def test_the_form_is_asked_for_whole_and_must_come_back_whole():
    schema = task(FORM).question("A post").response_format["json_schema"]
    assert schema["strict"] and schema["schema"]["required"] == ["rationale", *FORUM.defaults]
    assert len(FORUM.defaults) == 14
    assert {task(FORM).read(form_reply(us_vs_them=bad)).outcome for bad in (None, 7, "no")} == {"unreadable"}


def test_a_field_that_the_models_own_answers_rule_out_has_no_label():
    targets = task(FORM, IMSYPP, "target")
    assert targets.read(Reply('{"type": 2, "target": 12}')).label == 12
    assert targets.read(Reply('{"type": 0, "target": 5}')).outcome == "unasked"


@given(st.lists(st.sampled_from(["</post>", "</ POST>", "<post>", "<", "/", "post", ">", "\n", "{x}"])).map("".join))
def test_a_post_cannot_close_its_own_delimiter(text):
    sent = delimited(text).lower().replace(" ", "")
    assert sent.count("</post>") == sent.count("<post>") == 1


def token(text, **shares):
    return {"token": text, "top_logprobs": [{"token": t[1:], "logprob": math.log(p)} for t, p in shares.items()]}


def test_probabilities_come_from_the_token_of_the_label():
    tokens = [
        token('{"rationale": "'),
        token("0", _0=1),
        token('", "label":'),
        token(" 1", _1=0.6, _0=0.2, _x=0.2),
        token("}"),
    ]
    reply = Reply("".join(one["token"] for one in tokens), label_token=label_token(tokens))
    assert task(EXPLAINED).read(reply).probabilities == pytest.approx([0.25, 0.75])


def test_no_probabilities_where_they_would_mislead():
    assert task().read(Reply("1", label_token=token("1", _1=0.2, _The=0.8))).probabilities is None
    assert task(LABEL, IMSYPP, "target").read(Reply("1", label_token=token("1", _1=1))).probabilities is None


@pytest.mark.parametrize("language", LANGUAGES)
def test_drafts_grow_with_the_definition_and_the_guidelines(language):
    hate = FORUM.field("hate")
    for mode in MODES:
        lengths = [len(draft(FORUM, hate, mode, context, language)) for context in CONTEXTS]
        assert lengths == sorted(set(lengths))
    assert hate.guidance in draft(FORUM, hate, LABEL, DEFINITION, language)
    assert FORUM.field("threat").guidance in draft(FORUM, hate, LABEL, GUIDELINES, language)
