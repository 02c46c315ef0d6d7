from tests.files_support import export, load  # noqa: F401
