"""Finds the features: each app, and each package directly inside one, may have models.py, hooks.py and urls.py."""

from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from types import ModuleType

from django.apps import apps
from django.conf import settings

WITHOUT_DJANGO = {"core", "ml"}


def feature_modules(name: str) -> Iterator[ModuleType]:
    for app in reversed(settings.PRODUCT_APPS):
        folder = Path(apps.get_app_config(app).path)
        for path in [*folder.glob(f"{name}.py"), *sorted(folder.glob(f"*/{name}.py"))]:
            module = ".".join(path.relative_to(folder.parent).with_suffix("").parts)
            if path.parent.name not in WITHOUT_DJANGO and module != "workbench.urls":
                yield import_module(module)
