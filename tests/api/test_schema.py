import os

import schemathesis
from hypothesis import given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance, status_code_conformance

from api.application import api
from moderation import cases
from tests.moderation.support import Forum, rule
from tests.support import make_posts

# For each route. Raise it for a longer search.
EXAMPLES = int(os.environ.get("SCHEMA_EXAMPLES", 10))


def test_schemathesis_finds_no_server_error_and_no_undocumented_reply(live_server, scorer, moderated, client_as):
    rule(client_as(moderated, "moderator"), cases.report_post(moderated, make_posts(moderated, 1)[0], reporter="a"))
    headers = {"Authorization": f"Bearer {Forum(moderated, per_minute=10**6).key}"}
    schema = schemathesis.openapi.from_url(f"{live_server.url}/api/openapi.json")
    operations = [result.ok() for result in schema.get_all_operations()]
    assert len(operations) == sum(map(len, api.get_openapi_schema()["paths"].values()))

    for operation in operations:

        @settings(max_examples=EXAMPLES)
        @given(st.one_of(*(operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode)))
        def survives(case):
            checks = [not_a_server_error, status_code_conformance, response_schema_conformance]
            case.call_and_validate(headers=headers, checks=checks)

        survives()
