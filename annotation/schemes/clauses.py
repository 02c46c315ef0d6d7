"""How often each clause of a rule fires in people's answers."""

from typing import Any

import numpy as np

from annotation.agreement.loading import load_judgements
from annotation.agreement.post_sets import PostSets
from annotation.core.judgements import Judgements
from annotation.core.rules import Clause, Rule, holds
from annotation.core.scheme import Scheme
from annotation.labels import votes
from annotation.models import Project

UNDECIDED = "Nobody has given the answers that the rule needs."


def clause_counts(project: Project, *, version: str) -> dict[str, Any]:
    scheme = project.scheme_versions.get(pk=version).scheme
    judgements = load_judgements(votes(project), scheme, "answers")
    sets = PostSets(judgements.post_ids)
    rules = [rule_counts(scheme, rule, judgements, sets) for rule in scheme.rules]
    return {"rules": rules, "posts": sets.packed()}


def rule_counts(scheme: Scheme, rule: Rule, judgements: Judgements, sets: PostSets) -> dict[str, Any]:
    """Over the judgements whose derived answer follows from the rule, which an imported one may not."""
    verdicts = [scheme.verdicts(form)[rule.name].value for form in judgements.forms]
    decides = [
        value is not None and value == form[rule.name] for value, form in zip(verdicts, judgements.forms, strict=True)
    ]
    decided = np.array(decides, dtype=bool)[judgements.form]
    posts, forms = judgements.post[decided], judgements.form[decided]

    def firing(clauses: list[Clause]) -> np.ndarray:
        """(clauses, judgements)"""
        by_form = [[bool(holds(clause.when, form)) for form in judgements.forms] for clause in clauses]
        return np.array(by_form, dtype=bool).reshape(len(clauses), len(judgements.forms))[:, forms]

    reasons, exceptions = firing(rule.any), firing(rule.unless)
    # A clause decides alone where the outcome would differ without it.
    alone = [
        *(reasons & (reasons.sum(axis=0) == 1) & ~exceptions.any(axis=0)),
        *(exceptions & (exceptions.sum(axis=0) == 1) & reasons.any(axis=0)),
    ]
    clauses = [
        {
            "label": clause.label if index < len(rule.any) else f"Unless: {clause.label}",
            "fired": int(fired.sum()),
            "share": judgements.bootstrap.mean(fired, UNDECIDED, posts).to_json(),
            "posts": vars(sets.add(posts[fired], rule.name, index)),
            "alone": int(alone[index].sum()),
            "alone_posts": vars(sets.add(posts[alone[index]], rule.name, index, "alone")),
        }
        for index, (clause, fired) in enumerate(zip([*rule.any, *rule.unless], [*reasons, *exceptions], strict=True))
    ]
    positive = int((reasons.any(axis=0) & ~exceptions.any(axis=0)).sum())
    return {"label": rule.label, "yes": rule.yes, "decided": len(posts), "positive": positive, "clauses": clauses}
