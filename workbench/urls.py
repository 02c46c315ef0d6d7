from django.contrib import admin
from django.urls import include, path
from django.views.generic import RedirectView

from workbench.features import feature_modules

admin.autodiscover()
FEATURES = list(feature_modules("urls"))

urlpatterns = [
    path("p/<int:project_id>/", include([url for feature in FEATURES for url in getattr(feature, "urlpatterns", [])])),
    *(url for feature in FEATURES for url in getattr(feature, "site_urlpatterns", [])),
    path("admin/login/", RedirectView.as_view(pattern_name="login")),
    path("admin/", admin.site.urls),
]
