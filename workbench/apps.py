from django.apps import AppConfig

from workbench.features import feature_modules


class WorkbenchConfig(AppConfig):
    name = "workbench"

    def ready(self) -> None:
        for name in ("models", "hooks"):
            list(feature_modules(name))
