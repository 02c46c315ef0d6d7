from django.urls import path

from annotation.access import MenuItem
from crawler import views

MENU = [MenuItem("Crawler", "sources", "Data", 30)]

urlpatterns = [
    path("sources/", views.source_list, name="sources"),
    path("sources/new/", views.edit_source, name="add_source"),
    path("sources/<int:source_id>/", views.source_page, name="source"),
    path("sources/<int:source_id>/edit/", views.edit_source, name="edit_source"),
    path("sources/<int:source_id>/live/", views.live_panel, name="crawl_panel"),
    path("sources/<int:source_id>/start/", views.start, name="start_crawl"),
    path("sources/<int:source_id>/pause/", views.pause, name="pause_crawl"),
    path("sources/<int:source_id>/cancel/", views.cancel, name="cancel_crawl"),
    path("sources/<int:source_id>/delete/", views.delete, name="delete_source"),
]
