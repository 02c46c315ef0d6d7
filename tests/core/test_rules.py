from io import BytesIO
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from annotation.core.errors import UserError
from annotation.core.scheme_format import BUILTIN, SchemeError, builtin_scheme, parse_scheme, read_scheme, scheme_data

FORUM14, IMSYPP = builtin_scheme("forum14"), builtin_scheme("imsypp")
RULE = FORUM14.rules[0]
RULE_FIELDS = sorted({name for clause in RULE.any + RULE.unless for name in clause.when})


def combinations(names):
    return [dict(zip(names, codes, strict=True)) for codes in product(*(FORUM14.field(name).codes for name in names))]


def test_the_rule_calls_1262_of_2304_combinations_hate():
    labels = [FORUM14.values(answers)["hate"] for answers in combinations(RULE_FIELDS)]
    assert (sum(labels), len(labels)) == (1262, 2304)


@pytest.mark.parametrize(
    ("answers", "value", "clause"),
    [
        ({}, 0, None),
        ({"threat": 1}, 1, "Threat"),
        ({"aggressiveness": 2, "us_vs_them": 1}, 1, "Aggressive, with us against them"),
        ({"aggressiveness": 1, "us_vs_them": 1}, 0, None),
        ({"hatred": 1, "sarcasm_irony": 2}, 0, "Fully ironic"),
    ],
)
def test_a_verdict_names_its_clause(answers, value, clause):
    verdict = FORUM14.verdicts(FORUM14.defaults | answers)["hate"]
    assert (verdict.value, verdict.clause and verdict.clause.label) == (value, clause)


@given(st.sampled_from(combinations(RULE_FIELDS)), st.sets(st.sampled_from(RULE_FIELDS), max_size=3))
def test_missing_answers_give_a_label_only_when_they_could_not_change_it(answers, missing):
    known = {name: code for name, code in answers.items() if name not in missing}
    possible = {FORUM14.values(known | filled)["hate"] for filled in combinations(sorted(missing))}
    assert FORUM14.values(known).get("hate") == (possible.pop() if len(possible) == 1 else None)


def test_a_conditional_field_counts_only_where_it_was_asked():
    assert IMSYPP.values({"type": 0, "target": 12, "target_note": "x"}) == {"type": 0, "hate": 0}
    assert IMSYPP.values({"type": 3, "target": 2}) == {"type": 3, "target": 2, "hate": 1}
    with pytest.raises(UserError, match="“Target” needs an answer"):
        IMSYPP.clean({"type": 2})


@pytest.mark.parametrize("answers", [{"type": 9}, {"type": True}, {"type": [0]}, {"type": "0"}, {"type": 0, "hate": 1}])
def test_a_form_with_an_invalid_answer_is_refused(answers):
    with pytest.raises(UserError, match="no valid answer"):
        IMSYPP.clean(answers)


def test_an_error_points_at_the_clause():
    data = scheme_data(FORUM14)
    data["rules"][0]["any"][2]["when"]["aggressiveness"] = [7]
    with pytest.raises(SchemeError, match="us against them.*no option 7") as caught:
        parse_scheme(data)
    assert caught.value.location == ("rules", 0, "any", 2)


@pytest.mark.parametrize("name", BUILTIN)
def test_builtin_schemes_survive_a_round_trip_and_have_guidance_and_keys(name):
    scheme = builtin_scheme(name)
    assert scheme_data(parse_scheme(scheme_data(scheme))) == scheme_data(scheme)
    assert all(field.guidance and scheme.keys[field.name] for field in scheme.fields)


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=8), inner, max_size=3),
)


@given(st.data())
def test_a_damaged_scheme_either_works_or_is_refused_with_a_message(data):
    scheme = node = scheme_data(IMSYPP)
    while True:
        key = data.draw(st.sampled_from(list(node) if isinstance(node, dict) else range(len(node))))
        if not isinstance(node[key], dict | list) or data.draw(st.integers(0, 3)) == 0:
            break
        node = node[key]
    node[key] = data.draw(JSON)
    try:
        parsed = parse_scheme(scheme)
    except SchemeError as error:
        assert error.problem
    else:
        assert set(parsed.values(parsed.defaults)) <= set(parsed.by_name)


@pytest.mark.parametrize("content", [b"", b"[" * 100_000, b"\xff\xfe\x00", b"{}" + b" " * 1_000_000])
def test_a_file_that_is_no_scheme_is_refused(content):
    with pytest.raises(UserError):
        read_scheme(BytesIO(content))
