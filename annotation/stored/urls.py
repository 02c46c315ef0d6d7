from django.urls import path

from annotation.stored import views

urlpatterns = [path("reports/<int:report_id>/refresh/", views.refresh, name="refresh_report")]
