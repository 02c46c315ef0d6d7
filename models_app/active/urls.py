from django.urls import path

from annotation.access import MenuItem
from models_app.active import views

MENU = [MenuItem("Active learning", "active", "Models", 40)]

urlpatterns = [
    path("active/", views.queue, name="active"),
    path("active/order/", views.order, name="order_queue"),
    path("active/settings/", views.learning_settings, name="active_settings"),
    path("active/embed/", views.embed, name="embed_pool"),
    path("active/borrow/", views.borrow, name="borrow_model"),
    path("active/simulation/", views.simulation, name="simulation"),
    path("active/anchoring/", views.anchoring_page, name="anchoring"),
]
