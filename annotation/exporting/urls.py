from django.urls import path

from annotation.access import MenuItem
from annotation.exporting import views

MENU = [MenuItem("Export", "export", "Data", 80)]

urlpatterns = [
    path("export/", views.choose, name="export"),
    path("export/count/", views.count, name="export_count"),
    path("export/start/", views.start, name="start_export"),
    path("export/<int:export_id>/", views.export_file, name="export_file"),
    path("export/<int:export_id>/download/", views.download, name="download_export"),
]
