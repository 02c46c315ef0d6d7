from django.urls import path

from annotation.access import MenuItem
from annotation.annotate import views

MENU = [MenuItem("Annotate", "annotate", "Label", 10), MenuItem("My answers", "own_answers", "Label", 20)]

urlpatterns = [
    path("annotate/", views.annotate, name="annotate"),
    path("annotate/step/", views.step, name="annotate_step"),
    path("annotate/outcome/", views.outcome, name="annotate_outcome"),
    path("answers/", views.own_answers, name="own_answers"),
    path("answers/<int:annotation_id>/", views.own_answer, name="own_answer"),
]
