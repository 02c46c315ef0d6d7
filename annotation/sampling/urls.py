from django.urls import path

from annotation.access import MenuItem
from annotation.sampling import views

MENU = [MenuItem("Batches", "batches", "Data", 40)]

urlpatterns = [
    path("batches/", views.batch_list, name="batches"),
    path("batches/new/", views.batch_list, name="new_batch"),
    path("batches/<int:batch_id>/", views.batch_page, name="batch"),
]
