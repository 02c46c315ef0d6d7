from django.urls import path

from annotation.access import MenuItem
from models_app.report import views

MENU = [MenuItem("Report", "report", "Findings", 90)]

urlpatterns = [
    path("report/", views.report, name="report"),
    path("report/<int:job_id>/", views.download, name="download_report"),
]
