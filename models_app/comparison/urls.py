from django.urls import path

from annotation.access import MenuItem
from models_app.comparison import views

MENU = [MenuItem("Compare", "compare", "Findings", 10)]

urlpatterns = [
    path("compare/", views.three_way, name="compare"),
    path("compare/annotators/", views.as_annotators, name="compare_annotators"),
    path("compare/posts/", views.posts, name="compare_posts"),
    path("compare/posts/words/", views.words, name="compare_words"),
    path("compare/posts/<int:post_id>/causes/", views.tag, name="tag_cause"),
    path("compare/queue/", views.queue, name="queue_disagreements"),
    path("compare/adjudicate/", views.refer, name="refer_label_errors"),
]
