import pytest
from django.urls import reverse

from annotation.jobs.services import cancel_job
from models_app.ml.registry import RECIPES
from models_app.training.forms import TrainForm
from models_app.training.plan import Plan
from tests.browsing import accessibility_faults
from tests.support import make_project
from tests.training.support import fill


def test_every_recipe_and_preset_has_a_form_that_gives_its_settings(db, client_as):
    project = make_project("imsypp")
    fill(project, 6), fill(project, 6, "south")
    client = client_as(project, "admin")
    for recipe in RECIPES.values():
        assert recipe.title in client.get(reverse("train", args=[project.pk]), {"recipe": recipe.name}).text
        required = {option.name: "given" for option in recipe.options if option.required and not option.default}
        for preset in ["", *(preset.name for preset in recipe.presets)] if "teacher" not in recipe.needs else []:
            blank = TrainForm(project, recipe, preset)
            sent = {
                field.name: field.value() for field in blank if field.value() not in (None, False) or field.value() == 0
            }
            sent |= {f"option_{name}": value for name, value in required.items()}
            sent |= {"field": blank.fields["field"].choices[0][0], "test_domain": "south"}
            form = TrainForm(project, recipe, preset, sent)
            assert form.is_valid(), form.errors
            assert recipe.resolve(form.plan().options) == recipe.resolve(required, preset or None)


def test_the_form_keeps_what_was_typed_and_names_the_fault(project, client_as):
    client, url = client_as(project, "admin"), reverse("train", args=[project.pk]) + "?recipe=finetune"
    assert "Too few labels" in client.get(url).text
    fill(project, 30)
    page = client.post(url, {"field": "hate", "name": "mine", "option_model": "some/model", "option_epochs": "many"})
    assert "epochs must be a whole number" in page.text
    assert 'value="some/model"' in page.text
    assert not project.runs.exists()


def test_a_cancelled_pipeline_shows_where_it_stopped(project, client_as):
    fill(project, 30)
    client = client_as(project, "admin")
    client.post(reverse("train", args=[project.pk]) + "?recipe=gren_automatic", {"field": "hate", "option_model": "m"})
    run = project.runs.get()
    assert Plan.of(run).options["model"] == "m"
    project.jobs.update(log="Step 1 of 3: one\nStep 2 of 3: two\n")
    cancel_job(run.job)
    steps = client.get(reverse("run_steps", args=[project.pk, run.pk])).text
    assert (steps.count("Done"), steps.count("Stopped")) == (1, 1)
    assert "Cancelled" in client.get(run.get_absolute_url()).text


@pytest.mark.django_db(transaction=True)
def test_an_admin_trains_reads_the_results_and_sees_the_words_that_count(project, page_as, run_jobs):
    fill(project)
    page = page_as(project, "admin")
    page.goto(reverse("train", args=[project.pk]))
    page.get_by_role("link", name="N-grams").click()
    faults = accessibility_faults(page)
    page.get_by_role("button", name="Train", exact=True).click()
    page.get_by_role("button", name="Cancel").wait_for()
    run_jobs()
    page.get_by_text("F1 is").wait_for()
    page.get_by_role("group", name="Confusion matrix").get_by_role("link").last.click()
    page.get_by_role("button", name="Highlight the words").click()
    page.get_by_role("button", name="Cancel").wait_for()
    run_jobs()
    page.locator("article mark").first.wait_for()
    assert set(page.locator('article mark[data-level="3"]').all_inner_texts()) <= {"vermin", "expel", "filthy"}
    assert faults + accessibility_faults(page) == []
