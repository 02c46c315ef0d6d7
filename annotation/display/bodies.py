"""Reads the JSON that the keyboard screens send."""

from typing import Annotated, TypeVar

import pydantic
from django.http import HttpRequest

from annotation.core.errors import UserError
from annotation.sql import MAX_INTEGER

Body = TypeVar("Body", bound=pydantic.BaseModel)
RowId = Annotated[int, pydantic.Field(ge=0, le=MAX_INTEGER)]
# Made by the page for each key press, so that sending it again changes nothing.
Token = Annotated[str, pydantic.StringConstraints(pattern="^[a-z0-9-]{16,64}$")]


def read(request: HttpRequest, shape: type[Body]) -> Body:
    try:
        return shape.model_validate_json(request.body)
    except pydantic.ValidationError:
        raise UserError("The page sent something that the server cannot read. Reload it.") from None
