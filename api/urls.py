from django.urls import path

from api import views
from api.application import api

site_urlpatterns = [path("api/", api.urls)]

urlpatterns = [
    path("connect/keys/", views.key_list, name="api_keys"),
    path("connect/keys/<int:key_id>/revoke/", views.revoke_key, name="revoke_key"),
    path("connect/webhooks/", views.webhook_list, name="webhooks"),
    path("connect/webhooks/<int:webhook_id>/", views.webhook_page, name="webhook"),
    path("connect/webhooks/<int:webhook_id>/change/", views.change_webhook, name="change_webhook"),
]
