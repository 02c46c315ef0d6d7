from django.urls import reverse
from playwright.sync_api import expect

from annotation.core.scheme_format import scheme_data
from annotation.schemes import services
from tests.browsing import accessibility_faults
from tests.support import HOSTILE, make_posts, make_project, vote


def test_building_a_rule_previewing_it_and_saving_it(transactional_db, page_as):
    project = make_project("forum14")
    calm, divisive = make_posts(project, ["A calm post", HOSTILE])
    defaults = project.scheme.defaults
    vote(project, "ann", {calm: defaults, divisive: defaults | {"us_vs_them": 1, "aggressiveness": 1}})
    page = page_as(project, "admin")
    page.goto(reverse("edit_rule", args=[project.pk]) + "?name=hate")
    page.get_by_role("button", name="Add a clause").click()
    page.keyboard.type("Any <b>aggression</b>")
    page.get_by_role("button", name="Preview the effect").click()
    clause = page.locator("li.clause").last
    expect(clause).to_contain_text("Tick at least one option")
    assert accessibility_faults(page) == []

    clause.get_by_label("Add a condition").select_option(label=project.scheme.field("aggressiveness").label)
    clause.locator("[value='aggressiveness:1']").check()
    page.locator("li.clause").first.get_by_role("button", name="Remove").click()
    page.get_by_role("button", name="Preview the effect").click()
    expect(page.get_by_text("1 of the 2 judged posts would get another label")).to_be_visible()
    assert accessibility_faults(page) == []
    page.get_by_role("link", name="1", exact=True).click()
    expect(page.locator(".post-text")).to_contain_text("<img src=x")
    page.go_back()
    page.get_by_role("button", name="Save and relabel").click()
    expect(page.get_by_text("Any <b>aggression</b>")).to_be_visible()
    project.refresh_from_db()
    assert len(project.scheme.rules[0].any) == 6
    assert project.labels.get(post=divisive).values["hate"] == 1


def test_editing_fields_in_the_form(transactional_db, page_as):
    project = make_project("imsypp")
    page = page_as(project, "admin")
    for name in ("type", "target", "target_note"):
        page.goto(reverse("edit_field", args=[project.pk]) + f"?name={name}")
        page.get_by_role("button", name="Keep in the draft").click()
        expect(page.get_by_text("Kept the field")).to_be_visible()
    assert scheme_data(services.draft_of(project)) == scheme_data(project.scheme)

    page.get_by_role("link", name="Add a field").click()
    page.locator("#id_label").fill("Ämne (topic)")
    page.get_by_label("Type", exact=True).select_option("multiple")
    page.get_by_label("Add a condition").select_option(label="Type of speech")
    page.get_by_label("violent").check()
    page.get_by_role("button", name="Add an option").click()
    page.keyboard.type("yes")
    page.get_by_role("button", name="Move this option up").last.click()
    page.get_by_role("button", name="Keep in the draft").click()
    expect(page.get_by_role("alert")).to_contain_text("Two options")
    page.locator("li.option").nth(1).get_by_label("Label").fill("maybe")
    page.get_by_role("button", name="Keep in the draft").click()
    expect(page.get_by_text("The draft has 1 change")).to_be_visible()
    field = services.draft_of(project).field("amne_topic")
    assert (field.type, field.codes, field.when) == ("multiple", [0, 2, 1], {"type": [3]})
