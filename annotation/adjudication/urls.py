from django.urls import path

from annotation.access import MenuItem
from annotation.adjudication import screen, views

MENU = [MenuItem("Adjudication", "adjudicate", "Quality", 30)]

urlpatterns = [
    path("adjudication/", views.queue_page, name="adjudicate"),
    path("adjudication/next/", screen.next_page, name="adjudicate_next"),
    path("adjudication/<int:post_id>/", screen.post_page, name="adjudicate_post"),
    path("adjudication/decisions/", views.decisions_page, name="adjudication_decisions"),
    path("adjudication/method/", views.method_page, name="adjudication_method"),
    path("adjudication/method/choose/", views.choose_method, name="choose_adjudication_method"),
]
