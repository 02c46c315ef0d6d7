import gc
import os

from django.core.wsgi import get_wsgi_application
from django.urls import get_resolver

os.environ["DJANGO_SETTINGS_MODULE"] = "workbench.settings"
application = get_wsgi_application()
# Import the views now, so that the first visitor does not wait for them.
get_resolver().url_patterns  # noqa: B018
# A full search of all that is loaded for garbage would stall a request now and then.
gc.freeze()
