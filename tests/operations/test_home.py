"""The command line on homes of its own."""

import io
import json
import os
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing
from unittest.mock import Mock
from urllib.parse import urlsplit

import pytest
from django.core.management import call_command
from django.test import Client
from django.utils.module_loading import import_string

from annotation import events
from tests.operations.services import workbench
from workbench.doctor import examine
from workbench.management.commands import serve
from workbench.processes import ProcessGroup

pytestmark = pytest.mark.sqlite


@pytest.fixture
def in_home(tmp_path):
    def run(*arguments, home="home", **environment):
        return workbench(*arguments, WORKBENCH_HOME=str(tmp_path / home), DATABASE_URL="", **environment)

    return run


def test_an_empty_home_works_stays_private_and_fails_in_one_line(in_home, tmp_path):
    assert json.loads(in_home("create_project", "p", "--scheme=imsypp", "--json").stdout)["project"] == "p"
    modes = {stat.S_IMODE(path.stat().st_mode) for path in [tmp_path / "home", *(tmp_path / "home").rglob("*")]}
    assert modes <= {0o600, 0o700}
    (tmp_path / "notes.zip").write_text("no backup")
    for arguments in (["agreement", "missing"], ["restore", tmp_path / "notes.zip", "--overwrite"]):
        failed = in_home(*arguments)
        assert (failed.returncode, failed.stdout, failed.stderr.count("\n")) == (1, "", 1)
    findings = json.loads(in_home("doctor", "--json").stdout)
    assert {part: each["ok"] for part, each in findings.items()} == {
        "database": True,
        "workers": False,
        "device": True,
        "disk": True,
        "models": True,
    }


def test_the_first_admins_link_opens_when_the_server_listens_on_every_address(monkeypatch, db):
    def interrupted(seconds):
        raise KeyboardInterrupt

    monkeypatch.setattr(serve, "free_address", lambda host, port: host)
    monkeypatch.setattr(serve, "ProcessGroup", lambda commands: ProcessGroup([]))
    monkeypatch.setattr(serve, "signal", Mock())
    monkeypatch.setattr(serve, "time", Mock(sleep=interrupted))
    call_command("serve", "--host=0.0.0.0", stdout=(out := io.StringIO()))
    link = urlsplit(next(word for word in out.getvalue().split() if "/setup/" in word))
    assert Client().get(link.path, headers={"host": link.netloc}).status_code == 200


def test_the_doctor_tries_to_write_to_a_bucket(settings, db):
    settings.S3_BUCKET = "posts"
    for backend, ok in (("django.core.files.storage.InMemoryStorage", True), ("not.installed.Storage", False)):
        settings.STORAGES = settings.STORAGES | {"default": {"BACKEND": backend}}
        assert examine(with_device=False)["storage"]["ok"] is ok


def test_an_upgrade_keeps_a_copy_of_the_old_database(in_home, tmp_path):
    in_home("migrate", "sessions")
    assert "The old one is kept" in in_home("create_project", "p", "--scheme=binary").stderr
    (copy,) = (tmp_path / "home").glob("before-upgrade-*.sqlite3")
    with closing(sqlite3.connect(copy)) as old:
        assert old.execute("SELECT app FROM django_migrations").fetchall() == [("sessions",)]


def test_the_deployment_check_is_clean_behind_https(in_home):
    checked = in_home(
        "check",
        "--deploy",
        "--fail-level=WARNING",
        WORKBENCH_URL="https://workbench.example",
        DJANGO_ALLOW_ASYNC_UNSAFE="",
    )
    assert checked.returncode == 0, checked.stderr


@pytest.mark.parametrize(
    ("start", "unwanted"),
    [("import django; django.setup()", "numpy"), ("import workbench.wsgi", "torch sklearn")],
)
def test_a_process_starts_without_the_heavy_libraries(start, unwanted):
    script = f"{start}; import sys; print(*sys.modules)"
    environment = os.environ | {"DJANGO_SETTINGS_MODULE": "workbench.settings"}
    loaded = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True).split()
    assert "django" in loaded and not set(unwanted.split()) & set(loaded)


def test_every_hook_names_a_function():
    assert all(callable(import_string(path)) for path in events.RECEIVERS + events.PERIODIC)
