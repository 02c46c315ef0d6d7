from django.contrib.auth import views as auth
from django.urls import path

from annotation.access import MenuItem
from annotation.people import accounts, views

MENU = [MenuItem("People", "people", "Project", 10)]

urlpatterns = [
    path("people/", views.people, name="people"),
    path("people/<int:member_id>/", views.change_member, name="change_member"),
    path("people/invitations/<int:invitation_id>/withdraw/", views.withdraw_invitation, name="withdraw_invitation"),
    path("people/annotators/<int:annotator_id>/", views.change_workload, name="change_workload"),
    path("people/audit/", views.audit_log, name="audit_log"),
]

site_urlpatterns = [
    path("login/", auth.LoginView.as_view(template_name="people/login.html"), name="login"),
    path("logout/", auth.LogoutView.as_view(), name="logout"),
    path("password/", accounts.ChangePassword.as_view(), name="password_change"),
    path("reset/<uidb64>/<token>/", accounts.ResetPassword.as_view(), name="password_reset"),
    path("setup/<str:token>/", accounts.first_admin, name="first_admin"),
    path("join/<str:token>/", accounts.join, name="join"),
    path("accounts/", accounts.accounts, name="accounts"),
    path("accounts/<int:user_id>/", accounts.change_account, name="change_account"),
]
