"""A project's domains, which are its forums or platforms. One of them may have no name."""

from annotation.core.errors import UserError
from annotation.models import Project

# Stands for an empty domain or subforum, since an empty parameter is no filter.
UNNAMED = "(none)"


def domains(project: Project) -> list[str]:
    return sorted(set(project.tallies.values_list("domain", flat=True)))


def domain_choices(project: Project) -> list[tuple[str, str]]:
    return [(name or UNNAMED, name or UNNAMED) for name in domains(project)]


def domain_named(choice: str) -> str:
    return "" if choice == UNNAMED else choice


def check_domain(project: Project, domain: str) -> None:
    if domain not in (known := domains(project)):
        names = ", ".join(f"“{name or UNNAMED}”" for name in known) or "none yet"
        raise UserError(f"“{project.name}” has no domain “{domain}”. Its domains: {names}.")
