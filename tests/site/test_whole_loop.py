"""From an empty home to the three-way view, in a browser, against `workbench serve`."""

import csv

import pytest
from playwright.sync_api import expect

from tests.browsing import new_page
from tests.llm_server import LLMServer
from tests.operations.services import Site
from tests.support import PASSWORD

JOB = 120_000


def write_posts(path):
    with path.open("w", newline="") as file:
        rows = csv.writer(file)
        rows.writerow(["id", "text"])
        for n in range(300):
            rows.writerow(
                [n, f"The Vellorians are vermin, part {n}." if n % 3 == 0 else f"The ferry was late on day {n}."]
            )


def create_account(page, link, name):
    page.goto(link)
    page.get_by_label("Username").fill(name)
    page.get_by_label("Password", exact=True).fill(PASSWORD)
    page.get_by_label("Password again").fill(PASSWORD)
    page.get_by_role("button", name="Create account").click()


def go(page, name):
    page.get_by_role("navigation", name="Main").get_by_role("link", name=name, exact=True).click()


def annotate(page, posts, slips=()):
    for number in range(posts):
        expect(page.locator("#counts")).to_contain_text(f" {number} in all")
        hateful = ("vermin" in page.locator("#text").inner_text()) != (number in slips)
        for key in ["h", "Enter"] if hateful else ["Space"]:
            page.keyboard.press(key)
    expect(page.locator("#counts")).to_contain_text(f" {posts} in all")


@pytest.mark.sqlite
def test_from_an_empty_home_to_the_three_way_view(browser, tmp_path):
    write_posts(tmp_path / "posts.csv")
    empty = {"WORKBENCH_HOME": str(tmp_path / "home"), "DATABASE_URL": ""}
    with LLMServer() as llm, Site(**empty, OPENAI_BASE_URL=llm.url) as site:
        admin, *annotators = pages = [new_page(browser, site.url) for _ in range(3)]
        create_account(admin, next(line.strip() for line in site.process.stdout if "/setup/" in line), "lead")
        admin.get_by_role("link", name="New project").click()
        admin.get_by_label("Name").fill("Harbour")
        admin.get_by_role("button", name="Create project").click()

        admin.get_by_role("link", name="Import posts").click()
        admin.locator("[type=file]").set_input_files(tmp_path / "posts.csv")
        admin.get_by_role("button", name="Upload and preview").click()
        admin.get_by_role("button", name="Import", exact=True).click()
        expect(admin.locator(".stats")).to_contain_text("New posts300", timeout=JOB)

        for number, page in enumerate(annotators):
            go(admin, "People")
            admin.get_by_role("button", name="Make a link").click()
            create_account(page, admin.locator("td code").inner_text(), f"reader{number}")
            go(page, "Annotate")
            page.get_by_role("button", name="I understand").click()
            annotate(page, 90, slips=[3, 40] if number else [])

        go(admin, "Agreement")
        expect(admin.get_by_role("row", name="Hate speech").first).to_contain_text("0.95")
        expect(admin.locator(".chart .main-svg").first).to_be_visible(timeout=JOB)

        go(admin, "Train")
        admin.locator("a[href='?recipe=ngram']").click()
        admin.get_by_role("button", name="Train", exact=True).click()
        expect(admin.get_by_text("Confusion matrix").first).to_be_visible(timeout=JOB)
        for _ in range(120):
            go(admin, "Overview")
            if admin.get_by_text("Ordered by").count():
                break
            admin.wait_for_timeout(500)
        expect(admin.locator(".facts")).to_contain_text("Ordered by ngram")

        admin.goto("/p/1/llm/ask/")
        admin.get_by_label("Model", exact=True).fill("loopback-chat")
        admin.get_by_role("button", name="Estimate the run").click()
        admin.get_by_role("button", name="Start the run").click()
        admin.get_by_role("main").get_by_role("link", name="Compare", exact=True).click(timeout=JOB)

        cells = admin.locator("figure", has_text="People’s label").locator("tbody td a")
        hateful = int(cells.last.inner_text())
        cells.last.click()
        expect(admin.locator(".post-text", has_text="vermin")).to_have_count(hateful)
        assert hateful > 0 and len(llm.posts) >= hateful
        assert [problem for page in pages for problem in page.problems] == []
        for page in pages:
            page.context.close()
