from django.urls import path

from annotation.access import MenuItem
from annotation.importing import views

MENU = [MenuItem("Import", "import", "Data", 20)]

urlpatterns = [
    path("import/", views.upload, name="import"),
    path("import/erase-author/", views.erase_author, name="erase_author"),
    path("import/<int:import_id>/", views.import_file, name="import_file"),
    path("import/<int:import_id>/reread/", views.reread, name="reread_import"),
    path("import/<int:import_id>/discard/", views.discard, name="discard_import"),
    path("import/<int:import_id>/undo/", views.undo, name="undo_import"),
]
