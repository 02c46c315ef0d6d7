from django.urls import path

from annotation.access import MenuItem
from annotation.schemes import editor, views

MENU = [MenuItem("Scheme", "scheme", "Project", 10)]

urlpatterns = [
    path("scheme/", views.scheme_page, name="scheme"),
    path("scheme/download/", views.download, name="download_scheme"),
    path("scheme/clauses/", views.clauses, name="scheme_clauses"),
    path("scheme/versions/", views.versions, name="scheme_versions"),
    path("scheme/draft/", editor.draft_page, name="scheme_draft"),
    path("scheme/draft/general/", editor.edit_general, name="edit_scheme"),
    path("scheme/draft/field/", editor.edit_field, name="edit_field"),
    path("scheme/draft/rule/", editor.edit_rule, name="edit_rule"),
    path("scheme/draft/step/", editor.take_step, name="arrange_scheme"),
    path("scheme/draft/load/", editor.load, name="load_scheme"),
    path("scheme/draft/discard/", editor.discard, name="discard_scheme"),
    path("scheme/draft/review/", views.review, name="scheme_review"),
    path("scheme/draft/save/", views.save, name="save_scheme"),
]
