"""The entry point of `workbench`, `python -m workbench` and `manage.py`."""

import logging
import os
import sys

from annotation.core.errors import UserError
from workbench import __version__

WITHOUT_DATABASE = {"help", "--help", "-h", "check", "makemigrations", "migrate", "parse_page", "run_job", "doctor"}


def main() -> None:
    # Posts and answers are nobody else's business on a shared machine.
    os.umask(0o077)
    os.environ["DJANGO_SETTINGS_MODULE"] = "workbench.settings"
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    try:
        run(sys.argv[1:] or ["serve"])
    except KeyboardInterrupt:
        print("Stopped.", file=sys.stderr)
        sys.exit(130)
    except BrokenPipeError:
        # The reader, such as `head`, has seen enough.
        os._exit(1)
    except UserError as error:
        sys.exit(f"Error: {error}")
    except Exception as error:
        if "--traceback" in sys.argv:
            raise
        from annotation.failures import explain

        if logging.getLogger().handlers:
            logging.exception("The command failed")
        sys.exit(f"Error: {explain(error)}")


def run(arguments: list[str]) -> None:
    import django
    from django.core.management import execute_from_command_line

    if arguments[0] in ("version", "--version"):
        print(__version__)
        return
    django.setup()
    if arguments[0] not in WITHOUT_DATABASE and "--help" not in arguments:
        from workbench.database import migrate_if_needed

        migrate_if_needed()
    execute_from_command_line(["workbench", *arguments])
