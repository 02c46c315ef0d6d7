from django.urls import path

from annotation.access import MenuItem
from annotation.agreement import views

MENU = [MenuItem("Agreement", "agreement", "Quality", 20)]

urlpatterns = [
    path("agreement/", views.overview, name="agreement"),
    path("agreement/<slug:field_name>/", views.field_page, name="field_agreement"),
]
