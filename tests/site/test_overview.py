import pytest
from bs4 import BeautifulSoup
from django.urls import reverse

from tests.support import make_posts, make_project, set_gold

pytestmark = pytest.mark.django_db


def next_step(client, project):
    page = BeautifulSoup(client.get(reverse("project", args=[project.pk])).text, "lxml")
    return page.select_one("[aria-label='Next step']").get_text(" ", strip=True)


def test_a_researcher_is_never_sent_to_a_page_with_nothing_to_do(client_as):
    project = make_project(overlap=1)
    client = client_as(project, "researcher")
    assert next_step(client, project) == "Next: Add posts Upload a file, or crawl a forum. Waiting for an admin"
    posts = make_posts(project, 3)
    assert next_step(client, project).endswith("Annotate")
    set_gold(project, dict.fromkeys(posts, {"hate": 0}))
    step = next_step(client, project)
    assert step.startswith("Next: Train a model") and step.endswith("Waiting for an admin")


def test_a_project_that_is_only_named_demo_is_not_called_invented(client_as):
    project = make_project(name="demo")
    make_posts(project, 1)
    assert "This is a demo" not in client_as(project, "admin").get(reverse("project", args=[project.pk])).text
