from django.urls import path

from annotation.access import MenuItem
from models_app.llm import views

MENU = [MenuItem("LLM lab", "llm", "Models", 60)]

urlpatterns = [
    path("llm/", views.lab, name="llm"),
    path("llm/endpoint/", views.endpoint, name="llm_endpoint"),
    path("llm/endpoint/models/", views.models, name="llm_models"),
    path("llm/prompts/", views.prompts, name="llm_prompts"),
    path("llm/prompts/new/", views.write_prompt, name="llm_write_prompt"),
    path("llm/prompts/draft/", views.draft_instructions, name="llm_draft"),
    path("llm/prompts/<int:prompt_id>/", views.prompt, name="llm_prompt"),
    path("llm/prompts/<int:prompt_id>/revise/", views.write_prompt, name="llm_revise_prompt"),
    path("llm/ask/", views.ask, name="llm_ask"),
    path("llm/<int:labelling_id>/", views.labelling, name="llm_labelling"),
    path("llm/<int:labelling_id>/resume/", views.resume, name="llm_resume"),
    path("llm/<int:labelling_id>/replies.csv", views.download, name="llm_download"),
]
