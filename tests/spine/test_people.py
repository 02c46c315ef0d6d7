import re
from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from annotation.people.links import first_admin_path
from annotation.people.services import add_member, annotator_for
from tests.support import PASSWORD, make_member, make_posts, make_project, vote

pytestmark = pytest.mark.django_db


def account(name):
    return {"username": name, "password1": PASSWORD, "password2": PASSWORD}


def invite(admin, project, role):
    admin.post(reverse("people", args=[project.pk]), {"role": role})
    return reverse("join", args=[project.invitations.latest("pk").token])


def test_the_first_admins_link_works_once(client):
    link = first_admin_path()
    assert client.post(reverse("first_admin", args=["guess"]), account("intruder")).status_code == 404
    assert client.post(link, account("first")).status_code == 302
    assert Client().post(link, account("second")).status_code == 404
    assert [(user.username, user.is_superuser) for user in User.objects.all()] == [("first", True)]


def test_an_invitation_admits_one_person_until_it_expires(client_as, project):
    admin = client_as(project, "admin")
    used, expired = invite(admin, project, "researcher"), invite(admin, project, "admin")
    project.invitations.filter(role="admin").update(expires=timezone.now() - timedelta(seconds=1))
    assert admin.post(used).status_code == 302
    assert Client().post(used, account("guest")).status_code == 302
    assert [Client().post(link, account("late")).status_code for link in (used, expired)] == [404, 404]
    assert dict(project.members.values_list("user__username", "role")) == {"admin": "admin", "guest": "researcher"}


def test_the_last_admin_stays_and_changes_are_logged(client_as, project):
    admin, colleague = client_as(project, "admin"), make_member(project, "annotator")
    own, other = (reverse("change_member", args=[project.pk, m.pk]) for m in project.members.order_by("pk"))
    assert b"needs an admin" in admin.post(own, {"action": "remove"}).content
    admin.post(other, {"role": "moderator"})
    assert colleague.memberships.get().role == "moderator"
    assert b"annotator now has the role moderator" in admin.get(reverse("audit_log", args=[project.pk])).content


def test_a_reset_link_sets_a_password_but_never_opens_another_admins_project(client_as, project):
    admin, user = client_as(project, "admin"), make_member(project, "annotator")
    ask = reverse("change_member", args=[project.pk, user.memberships.get().pk])
    link = re.search(r"/reset/[\w/-]+", admin.post(ask, {"action": "reset"}).text)[0]
    visitor = Client()
    visitor.post(visitor.get(link).url, {"new_password1": "a fresh start", "new_password2": "a fresh start"})
    user.refresh_from_db()
    assert user.check_password("a fresh start")
    assert "has been used" in Client().get(link).text
    add_member(make_project(name="elsewhere"), user, "admin")
    assert admin.post(ask, {"action": "reset"}).status_code == 400


def test_changing_a_password_takes_the_old_one_and_signs_other_browsers_out(client_as, project):
    here, elsewhere = client_as(project, "annotator"), Client()
    elsewhere.force_login(here.user, "django.contrib.auth.backends.ModelBackend")
    new = {"new_password1": "a fresh start", "new_password2": "a fresh start"}
    assert here.post(reverse("password_change"), new | {"old_password": "a guess"}).status_code == 200
    assert here.post(reverse("password_change"), new | {"old_password": PASSWORD}).status_code == 302
    assert User.objects.get().check_password("a fresh start")
    assert [each.get(reverse("password_change")).status_code for each in (here, elsewhere)] == [200, 302]


def test_a_site_admins_changes_to_accounts_are_logged(client_as, project):
    owner, user = client_as(project, "admin"), make_member(project, "annotator")
    User.objects.filter(pk=owner.user.pk).update(is_superuser=True)
    for change in ({"action": "reset"}, {}):
        owner.post(reverse("change_account", args=[user.pk]), change, follow=True)
    assert [entry.detail for entry in owner.get(reverse("accounts")).context["entries"]] == [
        "annotator is an ordinary account and cannot sign in.",
        "Made a password reset link for annotator.",
    ]


def test_the_security_policy_allows_only_the_sites_own_scripts(client):
    directives = dict(part.split(" ", 1) for part in client.get("/login/")["Content-Security-Policy"].split("; "))
    assert directives.get("script-src", directives["default-src"]) == "'self'"
    assert directives["frame-ancestors"] == directives["object-src"] == "'none'" and "unsafe" not in str(directives)


def test_a_changed_password_is_confirmed(client_as, project):
    client = client_as(project, "annotator")
    change = {"old_password": PASSWORD, "new_password1": "a fresh start", "new_password2": "a fresh start"}
    assert "Your password is changed." in client.post(reverse("password_change"), change, follow=True).text
    client.user.refresh_from_db()
    assert client.user.check_password("a fresh start")


def test_guessing_passwords_locks_the_login(client, project):
    user = make_member(project, "annotator")
    for _ in range(8):
        client.post(reverse("login"), {"username": user.username, "password": "a guess"})
    assert client.post(reverse("login"), {"username": user.username, "password": PASSWORD}).status_code == 429


def test_an_account_does_not_inherit_an_imported_raters_answers(project):
    imported = vote(project, "kim", dict.fromkeys(make_posts(project, 1), {"hate": 1}))
    assert annotator_for(project, make_member(project, "annotator", "kim")) != imported


def test_settings_change_the_queue_and_a_project_can_be_deleted(client_as, project, run_jobs):
    vote(project, "kim", dict.fromkeys(make_posts(project, 1), {"hate": 1}))
    admin, url = client_as(project, "admin"), reverse("project_settings", args=[project.pk])
    form = admin.get(url).context["form"]
    admin.post(url, {name: form[name].value() for name in form.fields} | {"overlap": 2, "random_share": 25})
    run_jobs()
    project.refresh_from_db()
    assert (project.overlap, project.random_share, project.pass_mark, project.labels.count()) == (2, 0.25, 0.8, 0)
    assert admin.post(reverse("delete_project", args=[project.pk]), {"name": "wrong"}).status_code == 400
    admin.post(reverse("delete_project", args=[project.pk]), {"name": project.name})
    run_jobs()
    assert admin.get(url).status_code == 404
    assert not project.posts.exists()
