"""The editor's steps. Each changes a scheme's JSON in place; the caller checks the result."""

from itertools import count
from typing import Any

from annotation.core.errors import UserError
from annotation.core.rules import Condition

Data = dict[str, Any]


def locate(data: Data, name: str) -> tuple[list[Data], int]:
    """The list of fields or of rules that holds this name, and its place there."""
    for parts in (data["fields"], data["rules"]):
        for index, part in enumerate(parts):
            if part["name"] == name:
                return parts, index
    raise UserError(f"The draft has no field or rule “{name}”. Someone may have just changed it.")


def conditions(data: Data) -> list[Data]:
    clauses = [clause for rule in data["rules"] for clause in [*rule["any"], *rule["unless"]]]
    return [part["when"] for part in [*data["fields"], *clauses]]


def put_field(data: Data, old_name: str, field: Data) -> None:
    """Conditions follow the field to a new name, and its options to those that they are merged into."""
    merges = {option["code"]: option["merged_into"] for option in field["options"] if option["merged_into"] is not None}
    # Those that were merged into an option follow it when it is merged in turn.
    merges = {code: merges.get(target, target) for code, target in merges.items()}
    for option in field["options"]:
        option["merged_into"] = merges.get(option["code"])
    for condition in conditions(data):
        if old_name in condition:
            condition[field["name"]] = sorted({merges.get(code, code) for code in condition.pop(old_name)})
    field["default"] = merges.get(field["default"], field["default"])
    put(data, "fields", old_name, field)


def put(data: Data, kind: str, old_name: str, part: Data) -> None:
    if old_name:
        parts, index = locate(data, old_name)
        parts[index] = part
    else:
        data[kind].append(part)


def move(data: Data, name: str, step: int) -> None:
    parts, index = locate(data, name)
    parts.insert(max(0, index + step), parts.pop(index))


def remove(data: Data, name: str) -> None:
    parts, index = locate(data, name)
    del parts[index]


def duplicate(data: Data, name: str) -> None:
    parts, index = locate(data, name)
    taken = {part["name"] for part in [*data["fields"], *data["rules"]]}
    stem = name[:50].rstrip("_")
    number = next(n for n in count(2) if f"{stem}_{n}" not in taken)
    copy = parts[index] | {"name": f"{stem}_{number}", "label": f"{parts[index]['label'][:190]} {number}"}
    parts.insert(index + 1, copy | {"key": ""} if "key" in copy else copy)


def implies(condition: Condition, other: Condition) -> bool:
    return all(name in condition and set(condition[name]) <= set(codes) for name, codes in other.items())
