from django.urls import path

from annotation.access import MenuItem
from annotation.jobs import views

MENU = [MenuItem("Jobs", "jobs", "Project", 70)]

urlpatterns = [
    path("jobs/", views.job_list, name="jobs"),
    path("jobs/<int:job_id>/", views.job_page, name="job"),
    path("jobs/<int:job_id>/panel/", views.job_panel, name="job_panel"),
    path("jobs/<int:job_id>/cancel/", views.cancel, name="cancel_job"),
    path("jobs/<int:job_id>/retry/", views.retry, name="retry_job"),
]
