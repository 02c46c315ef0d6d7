from django.urls import path

from annotation.access import MenuItem
from models_app.prevalence import views

MENU = [MenuItem("Prevalence", "prevalence", "Findings", 60)]

urlpatterns = [
    path("prevalence/", views.prevalence, name="prevalence"),
    path("prevalence/sample/", views.queue_sample, name="queue_prevalence_sample"),
    path("prevalence/declare/", views.declare, name="declare_random_sample"),
]
