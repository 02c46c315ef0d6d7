from django.urls import path

from annotation.access import MenuItem
from annotation.sampling import views

MENU = [MenuItem("Batches", "batches", "Data", 40)]

urlpatterns = [
    path("batches/", views.batch_list, name="batches"),
    path("batches/new/", views.new_batch, name="new_batch"),
    path("batches/splits/", views.splits, name="splits"),
    path("batches/splits/again/", views.resplit, name="split_again"),
    path("batches/<int:batch_id>/", views.batch_page, name="batch"),
    path("batches/<int:batch_id>/plan/", views.edit_plan, name="batch_plan"),
    path("batches/<int:batch_id>/pause/", views.pause, name="pause_batch"),
    path("batches/<int:batch_id>/delete/", views.delete, name="delete_batch"),
]
