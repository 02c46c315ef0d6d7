from django.urls import path

from annotation.access import MenuItem
from models_app.judging import study_views, views

MENU = [MenuItem("Leaderboard", "leaderboard", "Models", 30)]

urlpatterns = [
    path("runs/<int:run_id>/", views.run_page, name="run"),
    path("runs/<int:run_id>/by-column/", views.by_column, name="run_by_column"),
    path("runs/<int:run_id>/posts/", views.run_posts, name="run_posts"),
    path("leaderboard/", views.leaderboard_page, name="leaderboard"),
    path("leaderboard/domains/", study_views.matrix, name="domain_matrix"),
    path("leaderboard/gren/", study_views.gren, name="gren_study"),
    path("leaderboard/studies/<int:study_id>/", study_views.study_page, name="study"),
]
