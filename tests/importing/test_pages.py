import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from annotation.importing import preview
from annotation.importing.staging import UnknownLabels
from tests.browsing import accessibility_faults
from tests.files_support import judgements, labels
from tests.support import HOSTILE

CONTENT = "tweet_id,tweet,user,label,rater_1\n1,first words,kim,Hateful,1\n2,second words,bo,Non-hateful,0\n"


def upload(client, project, content, name="posts.csv"):
    file = SimpleUploadedFile(name, content.encode() if isinstance(content, str) else content)
    return client.post(reverse("import", args=[project.pk]), {"file": file}, follow=True)


def as_shown(page):
    return {field.name: field.value() for field in page.context["form"] if field.value()}


def test_the_suggested_mapping_imports_and_the_upload_is_deleted(project, client_as, run_jobs, settings):
    client = client_as(project, "admin")
    page = upload(client, project, CONTENT)
    assert not project.posts.exists()
    url = page.context["record"].get_absolute_url()
    assert client.post(url, as_shown(page)).status_code == 302
    run_jobs()
    assert labels(project) == {"1": {"hate": 1}, "2": {"hate": 0}}
    assert judgements(project) == {("1", "rater_1", 1): {"hate": 1}, ("2", "rater_1", 1): {"hate": 0}}
    assert "kim" not in str([*project.posts.values(), *project.imports.values()])
    assert not any(path.is_file() for path in settings.MEDIA_ROOT.rglob("*"))
    assert "Undo this import" in client.get(url).text


def test_a_value_beyond_the_preview_is_offered_for_mapping(project, client_as, run_jobs, monkeypatch):
    monkeypatch.setattr(preview, "SAMPLE_ROWS", 2)
    client = client_as(project, "admin")
    page = upload(client, project, CONTENT + "3,third words,cy,Vile,1\n")
    url = page.context["record"].get_absolute_url()
    client.post(url, as_shown(page))
    with pytest.raises(UnknownLabels):
        run_jobs()
    page = client.get(url)
    assert "Row 4" in page.text
    assert "Say what this value means" in client.post(url, as_shown(page)).text
    control = next(row.control for row in page.context["form"].values[0][1] if row.value == "Vile")
    client.post(url, as_shown(page) | {control.name: "1"})
    run_jobs()
    assert labels(project)["3"] == {"hate": 1}


def test_a_mapping_that_cannot_work_is_refused_on_the_page(project, client_as):
    client = client_as(project, "admin")
    page = upload(client, project, CONTENT)
    url = page.context["record"].get_absolute_url()
    assert "are set to “Text”" in client.post(url, as_shown(page) | {"use-2": "text"}).text
    assert "whose they are" in client.post(url, as_shown(page) | {"use-4": "answer"}).text
    assert not project.jobs.exists()


def test_an_unreadable_file_can_be_read_again_or_discarded(project, client_as, run_jobs, monkeypatch):
    monkeypatch.setattr(preview, "INLINE_BYTES", 0)
    client = client_as(project, "admin")
    record = upload(client, project, "text\nHej då\n".encode("utf-16-le"), "posts.dat").context["record"]
    run_jobs()
    client.post(reverse("reread_import", args=[project.pk, record.pk]), {"encoding": "utf-16-le"})
    run_jobs()
    assert "Hej då" in client.get(record.get_absolute_url()).text
    client.post(reverse("discard_import", args=[project.pk, record.pk]))
    assert not project.imports.exists()


def test_storage_that_is_not_on_this_host(project, client_as, run_jobs, settings):
    settings.STORAGES = settings.STORAGES | {"default": {"BACKEND": "django.core.files.storage.InMemoryStorage"}}
    client = client_as(project, "admin")
    page = upload(client, project, CONTENT)
    client.post(page.context["record"].get_absolute_url(), as_shown(page))
    run_jobs()
    assert project.posts.count() == 2


def test_upload_map_import_and_export_in_the_browser(transactional_db, project, page_as, run_jobs, tmp_path):
    hostile = HOSTILE.replace('"', '""')
    (tmp_path / "posts.csv").write_text(f'text,"{hostile}"\n"{hostile}",<b>x</b>\nplain,fine\n', encoding="utf-8")
    page = page_as(project, "admin")
    page.goto(reverse("import", args=[project.pk]))
    page.get_by_label("File", exact=True).set_input_files(tmp_path / "posts.csv")
    page.get_by_role("button", name="Upload and preview").click()
    page.wait_for_load_state()
    page.locator("#id_use-1").select_option("gold")
    page.get_by_label("Meaning of <b>x</b>").select_option("1")
    page.get_by_label("Meaning of fine").select_option("0")
    assert page.evaluate("window.hacked") is None
    assert accessibility_faults(page) == []
    page.get_by_role("button", name="Import", exact=True).click()
    page.get_by_text("Started to import").wait_for()
    run_jobs()
    page.get_by_text("New posts").wait_for()

    page.get_by_role("link", name="Export").click()
    page.get_by_role("button", name="Export 2 rows").wait_for()
    page.get_by_label("Label", exact=True).select_option("hate:1")
    page.get_by_role("button", name="Export 1 row").click()
    page.get_by_text("Started to export").wait_for()
    run_jobs()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    content = download.value.path().read_text(encoding="utf-8")
    assert content.startswith('\ufeff"id"')
    assert "\"'=1+1" in content
    assert "plain" not in content
