from django.urls import path

from annotation.access import MenuItem
from models_app.training import views

MENU = [MenuItem("Train", "train", "Models", 10), MenuItem("Runs", "runs", "Models", 20)]

urlpatterns = [
    path("train/", views.train, name="train"),
    path("runs/", views.run_list, name="runs"),
    path("runs/roll-back/", views.roll_back, name="roll_back"),
    path("runs/<int:run_id>/record/", views.run_record, name="run_record"),
    path("runs/<int:run_id>/steps/", views.steps, name="run_steps"),
    path("runs/<int:run_id>/download/", views.download, name="download_run"),
    path("runs/<int:run_id>/labels/", views.seen_labels, name="run_labels"),
    path("runs/<int:run_id>/promote/", views.promote, name="promote_run"),
    path("runs/<int:run_id>/delete/", views.delete, name="delete_run"),
    path("runs/<int:run_id>/score/", views.score, name="score_run"),
    path("runs/<int:run_id>/out-of-fold/", views.out_of_fold, name="out_of_fold"),
]
