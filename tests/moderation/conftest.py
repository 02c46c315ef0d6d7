from tests.moderation.support import moderated, scorer  # noqa: F401
