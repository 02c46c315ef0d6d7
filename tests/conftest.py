import os
from pathlib import Path

import pytest
from django.conf import settings
from django.db import connection
from django.test import Client
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings

from annotation.jobs.running import execute
from annotation.jobs.tasks import claim
from annotation.models import Job
from tests.browsing import chromium, chromium_path, new_page
from tests.support import make_member, make_project, unavailable

hypothesis_settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=50, database=None, suppress_health_check=list(HealthCheck)
)
hypothesis_settings.load_profile("seeded")


@pytest.fixture(scope="session")
def django_db_setup(django_db_setup):
    """Child processes use the test database too."""
    name = connection.settings_dict["NAME"]
    server = os.environ.get("TEST_DATABASE_URL", "").rpartition("/")[0]
    os.environ["DATABASE_URL"] = f"{server}/{name}" if server else f"sqlite:///{name}"


@pytest.fixture(autouse=True)
def own_files(settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path / "files"


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data sets are not beside the checkout")
    return folder


@pytest.fixture
def project(db):
    return make_project()


@pytest.fixture
def client_as(db):
    """`client_as(project, "admin")` is a client signed in as a new member; its `.user` is the account."""

    def signed_in(project, role, name=None):
        client = Client()
        client.user = make_member(project, role, name)
        client.force_login(client.user, "django.contrib.auth.backends.ModelBackend")
        return client

    return signed_in


@pytest.fixture
def run_jobs(db):
    """Runs the queued jobs, and those that they start, in this process. A job's error is raised."""

    def run():
        while job := Job.objects.filter(state=Job.State.QUEUED).order_by("pk").first():
            claim(job.pk)
            job.refresh_from_db()
            execute(job)

    return run


@pytest.fixture(scope="session")
def browser():
    if not chromium_path():
        unavailable("Chromium is not installed")
    with chromium() as launched:
        yield launched


@pytest.fixture
def page_as(browser, live_server, client_as):
    """`page_as(project, "admin")` is a browser page signed in as a new member. Script errors fail the test."""
    pages = []

    def signed_in(project, role, name=None, **device):
        client = client_as(project, role, name)
        page = new_page(browser, live_server.url, **device)
        session = client.cookies[settings.SESSION_COOKIE_NAME]
        page.context.add_cookies([{"name": session.key, "value": session.value, "url": live_server.url}])
        page.user = client.user
        pages.append(page)
        return page

    yield signed_in
    for page in pages:
        page.context.close()
    assert [problem for page in pages for problem in page.problems] == []


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.get_closest_marker("django_db") or {"db", "transactional_db", "live_server"} & set(item.fixturenames):
            item.add_marker("database")
