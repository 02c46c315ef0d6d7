"""Walks every address as a visitor, as an outsider and as each role."""

from django.apps import apps
from django.db import transaction
from django.test import Client
from django.urls import URLPattern, reverse

from tests.support import make_project
from workbench import urls

PROJECT_URLS = urls.urlpatterns[0].url_patterns
SITE_URLS = [url for url in urls.urlpatterns if isinstance(url, URLPattern) and url.name]

# Stated here, and not read from the views, so that a careless decorator fails the test.
LABELLING = {"annotate", "annotate_step", "annotate_outcome", "own_answers", "own_answer"}
ADMINS_AREAS = (
    "import/",
    "people/",
    "settings/",
    "sources/",
    "train/",
    "scheme/draft/",
    "llm/endpoint/",
    "llm/ask/",
    "connect/",
)
ADMINS_ACTIONS = {
    *("choose_adjudication_method", "split_again", "batch_plan", "pause_batch", "delete_batch", "order_queue"),
    *(
        "active_settings",
        "declare_random_sample",
        "embed_pool",
        "borrow_model",
        "llm_write_prompt",
        "llm_draft",
        "llm_revise_prompt",
    ),
    *("llm_resume", "roll_back", "promote_run", "delete_run", "score_run", "out_of_fold"),
}
PUBLIC = {"login", "logout", "health", "password_reset", "first_admin", "join"}
FOR_ANY_ACCOUNT = {"projects", "password_change"}


def expected_roles(url):
    if url.name == "project":
        return {"annotator", "researcher", "moderator", "admin"}
    if url.name in ADMINS_ACTIONS or str(url.pattern).startswith(ADMINS_AREAS):
        return {"admin"}
    if str(url.pattern).startswith("moderation/"):
        return {"moderator", "admin"}
    return {"annotator", "researcher", "admin"} if url.name in LABELLING else {"researcher", "admin"}


def example(parameter):
    """`run_id` is the first run's id."""
    if not parameter.endswith("_id"):
        return "hate"
    models = [model for model in apps.get_models() if model._meta.model_name == parameter.removesuffix("_id")]
    first = models and models[0].objects.order_by("pk").first()
    return first.pk if first else 1


def address(url, **given):
    return reverse(url.name, kwargs={name: example(name) for name in url.pattern.converters} | given)


def statuses(client, path):
    """Of a GET and of an empty POST, with whatever they change taken back."""
    with transaction.atomic():
        found = [client.get(path).status_code, client.post(path).status_code]
        transaction.set_rollback(True)
    return found


def test_every_address_checks_the_project_and_the_role(full_project, client_as):
    elsewhere = make_project(name="elsewhere")
    outsider = client_as(elsewhere, "admin", "outsider")
    members = {role: client_as(full_project, role) for role in ("annotator", "researcher", "moderator", "admin")}
    for url in PROJECT_URLS:
        path = address(url, project_id=full_project.pk)
        assert Client().get(path).url.startswith("/login/"), path
        assert statuses(outsider, path) == [404, 404], path
        if any(name.endswith("_id") for name in url.pattern.converters) and url.name != "refresh_report":
            # The other project's objects, asked for under one's own project.
            assert set(statuses(outsider, address(url, project_id=elsewhere.pk))) <= {400, 404, 405}, path
        for role, client in members.items():
            found = statuses(client, path)
            if role in expected_roles(url):
                assert found[0] != 403 and max(found) < 500, (role, path)
            else:
                assert found == [403, 403], (role, path)

    for url in (url for url in SITE_URLS if url.name not in PUBLIC):
        assert Client().get(address(url)).url.startswith("/login/"), url.name
        assert url.name in FOR_ANY_ACCOUNT or set(statuses(members["admin"], address(url))) <= {403, 405}, url.name
    assert members["admin"].get("/admin/crawler/").status_code == 302


def test_every_page_of_an_empty_project_opens(project, client_as):
    admin = client_as(project, "admin")
    for url in PROJECT_URLS:
        assert max(statuses(admin, address(url, project_id=project.pk))) < 500, url.name


def test_an_address_with_nul_is_refused(project, client_as):
    assert client_as(project, "admin").get(f"/p/{project.pk}/posts/?q=a%00b").status_code == 400
