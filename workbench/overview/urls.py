from django.urls import path

from annotation.access import MenuItem
from workbench.overview import views

MENU = [MenuItem("Overview", "project", "")]

urlpatterns = [path("", views.home, name="project")]
site_urlpatterns = [
    path("", views.projects, name="projects"),
    path("demo/", views.demo, name="demo"),
    path("healthz", views.health, name="health"),
]
