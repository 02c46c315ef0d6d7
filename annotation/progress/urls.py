from django.urls import path

from annotation.access import MenuItem
from annotation.progress import views

MENU = [MenuItem("Progress", "progress", "Quality", 10)]

urlpatterns = [path("progress/", views.progress_page, name="progress")]
