from django.urls import path

from workbench.backup import views

site_urlpatterns = [
    path("site/", views.site, name="site"),
    path("site/backup/", views.download, name="download_backup"),
    path("site/restore/", views.restore, name="restore_backup"),
]
