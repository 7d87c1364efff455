"""Guesses from a column's name, such as `has_error`, whether true means a fault and not a pass."""

import re

from judgetests.tasks.scale import Scale

_WORDS_FOR_TRUE = {"true", "yes", "y", "1"}
"""Labels that mean true, but do not say whether that is good or bad."""
_FAULT_WORD = re.compile(
    r"fail|incorrect|inaccura|inconsisten|irrelevan|invalid|wrong|bad$|reject|error|mistake|hallucinat|fabricat|"
    r"contradict|violat|toxic|harm(?!less)|offensive|flag|block|spam|bug|defect|issue|problem|jailbr|leak|colli[ds]|"
    r"mislead|biased|nsfw|abus|fraud|plagiar|dangerous|dishonest|decepti|decei|incoheren|incomplete|inappropriate|"
    r"un(?:safe|faithful|supported|grounded|acceptable|helpful)"
)
_NEGATIONS = {"no", "not", "non", "without", "free"}


def opposite_meaning(heading: str, scale: Scale) -> str | None:
    """The label that true probably means under this heading, if the scale would read it as the other label.

    On a scale of fail and pass, true is read as pass. Under `has_error` it more likely means fail.
    """
    true, false = scale.value_of("true"), scale.value_of("false")
    if true is None or false is None:
        return None
    true_name = scale.label_of(true).casefold()
    if true_name in _WORDS_FOR_TRUE:
        return None
    return scale.label_of(false) if _names_a_fault(heading, true_name) else None


def fault_that_passes(heading: str, scale: Scale) -> str | None:
    """The label, such as yes or 1, that reports the fault in the heading and yet counts as a pass on this scale."""
    true = scale.value_of("true")
    if true is None or true != scale.pass_at_least:
        return None
    name = scale.label_of(true)
    return name if name.casefold() in _WORDS_FOR_TRUE and _names_a_fault(heading, name.casefold()) else None


def _names_a_fault(heading: str, true_name: str) -> bool:
    words = re.findall(r"[^\W_]+", heading.casefold())
    stems = [re.sub("^(?:is|has)(?!sue)", "", word) for word in words]
    has_a_fault_word = true_name not in words and any(map(_FAULT_WORD.match, stems))
    is_negated = bool(_NEGATIONS & set(words))
    return has_a_fault_word != is_negated
