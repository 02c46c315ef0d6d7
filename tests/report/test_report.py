import csv
import io
from pathlib import Path

from bs4 import BeautifulSoup
from django.urls import reverse

from annotation.core.progress import Silent
from annotation.posts import DEMO_ORIGIN, NewPost, add_posts
from annotation.predictions import Predicted
from models_app.predictions import import_run
from models_app.report import services
from models_app.report.sections import SECTIONS
from tests.active.support import forum, train
from tests.browsing import accessibility_faults, new_page
from tests.support import HOSTILE, make_project, vote

# In CSS pixels, inside margins of a centimetre and a chart's frame.
A4_TEXT_WIDTH = 684


def full_project():
    project, truth = make_project(name=HOSTILE[:-2], overlap=2), {}
    for count, split in ((60, "train"), (24, "validation"), (40, "test")):
        truth |= forum(project, count, split, labelled=True, domain=HOSTILE if split == "test" else "north")
    vote(project, "Ada Secret", {post: {"hate": label} for post, label in truth.items()})
    vote(project, "Bo Secret", {post: {"hate": int(label or post.pk % 9 == 0)} for post, label in truth.items()})
    train(project)
    import_run(project, "outside", "hate", [Predicted(post.pk, post.pk % 2) for post in truth], "test")
    return project


def test_an_empty_project_gets_every_part_and_no_script(db):
    page = BeautifulSoup(services.render_report(make_project("forum14"), Silent()), "lxml")
    assert [heading.text for heading in page.select("h2")] == list(SECTIONS)
    assert "unless" in page.select_one("#scheme-and-rule").text
    assert not page.select("script")


def test_the_demos_report_says_that_it_is_model_written(project):
    add_posts(project, [NewPost("1", "An invented post.")], origin=DEMO_ORIGIN)
    assert "are model-written" in services.render_report(project, Silent())


def test_only_the_newest_reports_are_kept(project, run_jobs, settings, monkeypatch):
    monkeypatch.setattr(services, "KEPT", 2)
    for _ in range(3):
        services.start_report(project)
        run_jobs()
    assert services.written(project).count() == len(list(settings.MEDIA_ROOT.rglob("*.html"))) == 2


def test_the_downloaded_file_works_offline_with_its_downloads(db, client_as, run_jobs, browser, tmp_path):
    project = full_project()
    client = client_as(project, "researcher")
    client.post(reverse("report", args=[project.pk]))
    run_jobs()
    response = client.get(reverse("download_report", args=[project.pk, services.written(project)[0].pk]))
    (path := tmp_path / "report.html").write_bytes(b"".join(response.streaming_content))

    page, requests = new_page(browser, "", offline=True), []
    page.on("request", lambda request: requests.append(request.url))
    page.set_default_timeout(120_000)
    page.goto(path.as_uri())
    page.wait_for_selector("#prevalence .plot .main-svg")
    text = page.inner_text("main")
    assert "25.0% of the 124 posts" in text
    assert "with 60 training labels and 24 validation labels" in text
    assert "This is a demo" not in text
    assert "Secret" not in text
    assert "vermin" not in text
    assert page.locator("#three-way-tables table").count() >= 3
    assert page.locator("a:not([href^='#']):not([download])").count() == 0
    assert requests == [path.as_uri()]
    assert page.evaluate("window.hacked") is None

    def downloaded(section, label):
        with page.expect_download() as download:
            page.locator(section).get_by_text(label, exact=True).first.click()
        return Path(download.value.path()).read_text(encoding="utf-8-sig")

    assert {row["Estimate"] for row in csv.DictReader(io.StringIO(downloaded("#prevalence", "CSV")))} == {"0.25"}
    assert r"\begin{tabular}" in downloaded("#agreement", "LaTeX")
    assert downloaded("#agreement", "SVG").startswith("<svg")
    page.emulate_media(media="print")
    assert page.locator(".main-svg").first.bounding_box()["width"] < A4_TEXT_WIDTH
    assert page.problems == accessibility_faults(page) == []
    page.context.close()
