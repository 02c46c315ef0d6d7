from django.urls import path

from annotation.access import MenuItem
from annotation.browse import views

MENU = [MenuItem("Posts", "posts", "Data", 10)]

urlpatterns = [
    path("posts/", views.post_list, name="posts"),
    path("posts/count/", views.post_total, name="post_total"),
    path("posts/<int:post_id>/", views.post_page, name="post"),
]
