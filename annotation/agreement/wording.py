"""The plain sentences that lead the agreement pages."""

from annotation.agreement.services import FieldAgreement
from annotation.core.judgements import marked_codes
from annotation.core.scheme import Field
from annotation.core.wording import counted

# Krippendorff's customary thresholds.
RELIABLE, TENTATIVE = 0.8, 0.667


def marked_name(field: Field) -> str:
    """What the field's prevalence counts."""
    codes = marked_codes(field)
    if len(codes) == 1:
        return f"“{field.name_of(codes[0])}”"
    return "any option" if field.type == "multiple" else f"not “{field.name_of(0)}”"


def verdict(field: Field, result: FieldAgreement) -> str:
    alpha = result.alpha
    if alpha.value is None:
        return f"Agreement on “{field.label}” is undefined. {alpha.reason}"
    opening = f"On “{field.label}”, people agree with α = {alpha} over {counted(alpha.n, 'post')}."
    if not alpha.ci:
        return f"{opening} {alpha.reason}"
    low, high = alpha.ci
    if low >= RELIABLE:
        return f"{opening} That is reliable by the usual standard of 0.80."
    if low >= TENTATIVE:
        return f"{opening} That clears 0.67, the usual standard for tentative conclusions."
    if high < TENTATIVE:
        return f"{opening} That is below 0.67, the usual standard for tentative conclusions."
    return (
        f"{opening} The interval includes 0.67, the usual standard for tentative conclusions: more overlap narrows it."
    )


def rare_label_advice(field: Field, result: FieldAgreement) -> str:
    advice = (
        "Where a label is rare, people agree on most posts just by both saying no, so raw agreement is high whatever"
        " they do. Alpha discounts that: read it as agreement on the rare posts, and expect a wide interval."
    )
    share = result.prevalence.value
    if not field.is_binary or share is None or result.alpha.value is None:
        return advice
    return (
        f"{advice} Here {share:.1%} of the answers are {marked_name(field)}, so answering at random at that rate"
        f" would agree {share**2 + (1 - share) ** 2:.1%} of the time, against the {result.raw.value:.1%} observed."
    )
