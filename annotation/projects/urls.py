from django.urls import path

from annotation.access import MenuItem
from annotation.projects import views

MENU = [MenuItem("Settings", "project_settings", "Project", 90)]

urlpatterns = [
    path("settings/", views.project_settings, name="project_settings"),
    path("settings/delete/", views.delete_project, name="delete_project"),
]
site_urlpatterns = [path("new/", views.new_project, name="new_project")]
