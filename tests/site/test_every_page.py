"""Follows the links to one page of each kind, in a project that is full of hostile text."""

from urllib.parse import urlsplit

import pytest
from django.urls import resolve

from tests.browsing import accessibility_faults

LINKS = '[...document.querySelectorAll(\'a[href^="/"], a[href^="?"]\')].map((link) => link.href)'
INJECTED = "window.hacked || document.querySelector('img[src=x], a[href^=javascript], svg a') !== null"
SETTLED = "!document.querySelector('.htmx-request, .chart .plot:empty')"
TABLET = {"width": 820, "height": 1180}


def pages_of(page, start):
    """Opens each kind of page that can be reached from `start`, and yields its name."""
    waiting, seen = [start], set()
    while waiting:
        url = waiting.pop(0)
        name = resolve(urlsplit(url).path).url_name
        if name in seen:
            continue
        seen.add(name)
        response = page.request.get(url)
        assert response.ok, url
        if "text/html" in response.headers["content-type"] and "content-disposition" not in response.headers:
            page.goto(url)
            page.wait_for_function(f"() => {SETTLED}")
            waiting += page.evaluate(LINKS)
            yield name


@pytest.mark.django_db(transaction=True)
def test_every_page_keeps_text_as_text_passes_axe_and_fits_a_tablet(full_project, page_as):
    page, faults = page_as(full_project, "admin"), {}
    page.set_viewport_size(TABLET)
    page.user.is_superuser = True
    page.user.save()
    for index, name in enumerate(pages_of(page, f"/p/{full_project.pk}/")):
        # The themes share all but their colours, so each takes half of the pages.
        page.emulate_media(color_scheme=("light", "dark")[index % 2])
        found = accessibility_faults(page) + ["markup got through"] * bool(page.evaluate(INJECTED))
        if page.evaluate("document.documentElement.scrollWidth > innerWidth"):
            found.append("too wide")
        faults[name] = found
    # The API's reference is Swagger UI, whose markup is not ours.
    del faults["openapi-view"]
    assert len(faults) > 40
    assert "\n".join(f"{name}: {found}" for name, found in faults.items() if found) == ""
