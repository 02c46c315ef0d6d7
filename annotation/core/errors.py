class UserError(Exception):
    """A problem that the user can fix. Its message is shown as it is, with no traceback."""
