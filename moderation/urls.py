from django.urls import path

from annotation.access import MenuItem
from moderation import admin_views, review, views

MENU = [
    MenuItem("Review", "review", "Moderation", 10),
    MenuItem("Dashboard", "moderation", "Moderation", 20),
    MenuItem("Flags and API", "screening", "Moderation", 30),
]

urlpatterns = [
    path("moderation/", views.dashboard, name="moderation"),
    path("moderation/review/", review.review, name="review"),
    path("moderation/review/step/", review.step, name="review_step"),
    path("moderation/cases/", views.case_list, name="cases"),
    path("moderation/cases/<int:case_id>/", views.case_page, name="case"),
    path("moderation/cases/<int:case_id>/evidence/", review.evidence, name="case_evidence"),
    path("moderation/cases/<int:case_id>/draft/", review.draft, name="draft_reply"),
    path("moderation/cases/<int:case_id>/appeal/", views.appeal, name="appeal_case"),
    path("moderation/log/", views.log, name="moderation_log"),
    path("moderation/log/download/", views.download_log, name="download_moderation_log"),
    path("moderation/log/<int:entry_id>/undo/", views.undo, name="undo_decision"),
    path("connect/", admin_views.screening_settings, name="screening"),
    path("connect/backlog/", admin_views.open_backlog, name="open_backlog"),
    path("connect/threshold/", admin_views.threshold, name="threshold"),
    path("connect/policies/", admin_views.policy_list, name="policies"),
]
