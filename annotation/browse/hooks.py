from django.apps import apps
from django.db.models.signals import post_migrate

from annotation import events
from annotation.browse.search import install_index

events.on(events.posts_added, "annotation.browse.search.index_posts")
post_migrate.connect(lambda **_: install_index(), apps.get_app_config("annotation"), weak=False)
