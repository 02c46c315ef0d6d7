"""Reads and checks the JSON format of schemes (docs/schemes.md)."""

import json
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from pathlib import Path
from typing import IO, Any

from pydantic import ValidationError

from annotation.core.errors import UserError
from annotation.core.rules import Condition
from annotation.core.scheme import Field, Scheme

BUILTIN_FOLDER = Path(__file__).parent.parent / "builtin_schemes"
BUILTIN = ("forum14", "imsypp", "binary")
MAX_FILE_BYTES = 1_000_000
# Exports put these columns beside a column for each field.
RESERVED_NAMES = {"id", "text", "domain", "thread", "split", "annotator", "round"}

Location = tuple[str | int, ...]
Problem = tuple[Location, str]


class SchemeError(UserError):
    """`location` is the path to the faulty part, such as ("rules", 0, "any", 2)."""

    def __init__(self, location: Location, problem: str) -> None:
        self.location, self.problem = location, problem
        place = " › ".join(str(step + 1) if isinstance(step, int) else step for step in location)
        super().__init__(f"The scheme is not valid{f' at {place}' if place else ''}: {problem}")


def parse_scheme(data: Any) -> Scheme:
    try:
        scheme = Scheme.model_validate(data)
    except ValidationError as error:
        first = error.errors()[0]
        raise SchemeError(first["loc"], f"{first['msg']}.") from None
    if problem := next(problems(scheme), None):
        raise SchemeError(*problem)
    return scheme


def read_scheme(file: IO[bytes]) -> Scheme:
    content = file.read(MAX_FILE_BYTES + 1)
    if len(content) > MAX_FILE_BYTES:
        raise UserError("A scheme file can be 1 MB at most.")
    try:
        return parse_scheme(json.loads(content))
    except (ValueError, RecursionError) as error:
        raise UserError(f"The scheme file is not valid JSON: {error}.") from None


def builtin_scheme(name: str) -> Scheme:
    with (BUILTIN_FOLDER / f"{name}.json").open("rb") as file:
        return read_scheme(file)


def scheme_data(scheme: Scheme) -> dict[str, Any]:
    return scheme.model_dump(mode="json", exclude_defaults=True)


def problems(scheme: Scheme) -> Iterator[Problem]:
    names = [field.name for field in scheme.fields] + [rule.name for rule in scheme.rules]
    for name in repeated(names):
        yield (), f"Two fields are named “{name}”."
    for name in sorted(RESERVED_NAMES.intersection(names)):
        yield (), f"“{name}” is a column of every export, so no field can have that name."
    for key in repeated(field.key for field in scheme.form_fields if field.key):
        yield (), f"Two fields have the key “{key}”."
    if all(field.type == "text" for field in scheme.form_fields):
        yield (), "At least one field must offer options."
    for index, field in enumerate(scheme.fields):
        for problem in option_problems(field):
            yield ("fields", index, "options"), problem
        for problem in condition_problems(field.when, scheme.fields[:index]):
            yield ("fields", index, "when"), problem
    for index, rule in enumerate(scheme.rules):
        for part, clauses in (("any", rule.any), ("unless", rule.unless)):
            for position, clause in enumerate(clauses):
                for problem in condition_problems(clause.when, scheme.fields):
                    yield ("rules", index, part, position), f"In the clause “{clause.label}”: {problem}"


def option_problems(field: Field) -> Iterator[str]:
    if field.type == "text":
        if field.options or field.default is not None:
            yield f"“{field.label}” is free text and takes no options."
        return
    if len(field.offered) < 2 and not field.retired:
        yield f"“{field.label}” needs at least two options."
    for code in repeated(option.code for option in field.options):
        yield f"Two options of “{field.label}” have the code {code}."
    for label in repeated(option.label.casefold() for option in field.options if option.merged_into is None):
        yield f"Two options of “{field.label}” are called “{label}”."
    for code, target in field.merges.items():
        if target not in field.codes:
            yield f"Option {code} of “{field.label}” is merged into {target}, which is missing or merged itself."
    if field.default is not None and field.default not in [option.code for option in field.offered]:
        yield f"The default of “{field.label}” is not among the options that it offers."


def condition_problems(condition: Condition, usable: list[Field]) -> Iterator[str]:
    fields = {field.name: field for field in usable}
    for name, codes in condition.items():
        if name not in fields:
            yield f"“{name}” is not a field that is answered before this point."
        elif fields[name].retired:
            yield f"“{name}” is retired, so new answers could not decide it."
        elif unknown := set(codes) - set(fields[name].codes):
            yield f"“{name}” has no option {min(unknown)}."


def repeated(items: Iterable[Hashable]) -> list[Hashable]:
    return [item for item, count in Counter(items).items() if count > 1]
