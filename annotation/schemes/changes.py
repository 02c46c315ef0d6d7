"""What differs between two versions of a scheme: in words, and in the labels that it can change."""

from collections.abc import Hashable, Iterator

from annotation.core.rules import Clause, Condition, Rule
from annotation.core.scheme import Field, Option, Scheme

TYPES = {"single": "Single choice", "ordinal": "Ordinal", "multiple": "Multiple choice", "text": "Free text"}


def condition_text(scheme: Scheme, condition: Condition) -> str:
    return " and ".join(
        f"{field.label} {'includes' if field.type == 'multiple' else 'is'} "
        + " or ".join(f"“{field.name_of(code)}”" for code in condition[field.name])
        for field in scheme.fields
        if field.name in condition
    )


def meanings(scheme: Scheme) -> dict[str, int]:
    """A digest of all that turns stored answers into each field's value. Wording and order are no part of it."""

    def of_condition(condition: Condition) -> Hashable:
        return frozenset((field, frozenset(codes), found[field]) for field, codes in condition.items())

    found: dict[str, int] = {}
    for field in scheme.fields:
        found[field.name] = hash((field.type == "multiple", frozenset(field.merges.items()), of_condition(field.when)))
    for rule in scheme.rules:
        parts = (rule.any, rule.unless)
        found[rule.name] = hash(tuple(frozenset(of_condition(clause.when) for clause in part) for part in parts))
    return found


def redefined(old: Scheme, new: Scheme) -> list[str]:
    """The fields of both whose labels can differ."""
    before, after = meanings(old), meanings(new)
    return [field.name for field in new.coded_fields if before.get(field.name, after[field.name]) != after[field.name]]


def affected(old: Scheme, new: Scheme) -> list[str]:
    """The fields that need relabelling: those redefined, and new rules."""
    return redefined(old, new) + [rule.name for rule in new.rules if rule.name not in old.by_name]


def differences(old: Scheme, new: Scheme) -> list[str]:
    found = [
        f"Changed the scheme’s {name}." for name in ("title", "guidance") if getattr(old, name) != getattr(new, name)
    ]
    if old.context != new.context:
        found.append(f"Turned thread context {'on' if new.context else 'off'}.")
    old_fields, new_fields = ({field.name: field for field in scheme.fields} for scheme in (old, new))
    old_rules, new_rules = ({rule.name: rule for rule in scheme.rules} for scheme in (old, new))
    found += [f"Removed the field “{field.label}”." for name, field in old_fields.items() if name not in new_fields]
    found += [f"Removed the rule “{rule.label}”." for name, rule in old_rules.items() if name not in new_rules]
    for name, field in new_fields.items():
        if name in old_fields:
            found += [f"{field.label}: {text}." for text in field_differences(old_fields[name], field, new)]
        else:
            found.append(f"Added the field “{field.label}”. Older answers count as “not asked”.")
    for name, rule in new_rules.items():
        if name in old_rules:
            found += [f"{rule.label}: {text}." for text in rule_differences(old_rules[name], rule, old, new)]
        else:
            found.append(f"Added the rule “{rule.label}”.")
    kept = [[name for name in one.by_name if name in other.by_name] for one, other in ((old, new), (new, old))]
    return found + ["Changed the order of the fields."] * (kept[0] != kept[1])


def changed(old: object, new: object, *names: str) -> Iterator[str]:
    return (f"changed its {name}" for name in names if getattr(old, name) != getattr(new, name))


def field_differences(old: Field, new: Field, scheme: Scheme) -> Iterator[str]:
    if old.label != new.label:
        yield f"renamed from “{old.label}”"
    if old.retired != new.retired:
        yield "retired; its answers stay" if new.retired else "asked again"
    if old.type != new.type:
        yield f"now {TYPES[new.type].lower()}"
    if old.when != new.when:
        yield f"asked only when {condition_text(scheme, new.when)}" if new.when else "always asked"
    yield from changed(old, new, "key", "default", "guidance", "examples")
    before, after = ({option.code: option for option in field.options} for field in (old, new))
    yield from (f"removed “{option.label}”" for code, option in before.items() if code not in after)
    for code, option in after.items():
        yield from option_differences(before[code], option, new) if code in before else [f"added “{option.label}”"]
    if [code for code in before if code in after] != [code for code in after if code in before]:
        yield "changed the order of its options"


def option_differences(old: Option, new: Option, field: Field) -> Iterator[str]:
    if old.label != new.label:
        yield f"renamed “{old.label}” to “{new.label}”"
    if old.merged_into != new.merged_into:
        merged = f"merged “{new.label}” into “{field.name_of(new.merged_into)}”"
        yield f"“{new.label}” is no longer merged" if new.merged_into is None else merged
    elif old.retired != new.retired:
        yield f"retired “{new.label}”; its answers stay" if new.retired else f"offers “{new.label}” again"
    yield from (f"“{new.label}” {text}" for text in changed(old, new, "guidance", "aliases"))


def rule_differences(old: Rule, new: Rule, old_scheme: Scheme, new_scheme: Scheme) -> Iterator[str]:
    def lacking(clauses: list[Clause], others: list[Clause]) -> list[Clause]:
        return [clause for clause in clauses if clause.when not in [other.when for other in others]]

    if old.label != new.label:
        yield f"renamed from “{old.label}”"
    if (old.no, old.yes) != (new.no, new.yes):
        yield f"its outcomes are now called “{new.no}” and “{new.yes}”"
    yield from changed(old, new, "guidance")
    for kind, before, after in (("clause", old.any, new.any), ("exception", old.unless, new.unless)):
        gone, added = lacking(before, after), lacking(after, before)
        yield from (f"dropped the {kind} that holds when {condition_text(old_scheme, clause.when)}" for clause in gone)
        yield from (f"added the {kind} that holds when {condition_text(new_scheme, clause.when)}" for clause in added)
        if before != after and not gone and not added:
            yield f"renamed or reordered its {kind}s"
