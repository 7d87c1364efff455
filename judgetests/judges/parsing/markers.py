"""The words that announce a verdict, in a line such as `Score: 4`, a tag or a JSON key."""

import re

from judgetests.judges.parsing.labels import DECORATION, Labels

OF_SCORES = ("score", "rating", "grade")
OF_CHOICES = ("verdict", "winner")
LOOSE = (
    *("answer", "result", "decision", "judgment", "judgement", "conclusion", "outcome"),
    *("label", "choice", "preference", "preferred", "overall"),
)
"""These also head ordinary prose, and the item's own answer."""
ALL = (*OF_SCORES, *OF_CHOICES, *LOOSE)

FINAL = ("final", "overall", "total")
"""Before a marker, these make it the last word."""
PLAIN = {"my", "the", "our", "judge", "quality", "numeric", "numerical", "binary"}
"""Before a marker these change nothing, where "Fluency" would make it one aspect's."""

WRAPPERS = {*ALL, *FINAL, "evaluation", "assessment", "output", "response", "review", "data"}
"""Keys and tags that hold the whole evaluation, rather than one aspect of it."""

_NO_VERDICT = re.compile(r"\Z|(?:n/?a|none|null|unknown|unclear|unable|undetermined|cannot|not applicable)\b", re.I)


def announces_a_verdict(marker: str, following: str, labels: Labels) -> bool:
    """Whether text after a marker that cannot be read is an attempt at a verdict, rather than about something else.

    "Score: N/A" is one. "Overall: a fair answer" is not, and nor is a pairwise judge's "Score: 0.9".
    """
    following = following.lstrip(DECORATION)
    if _NO_VERDICT.match(following):
        return True
    is_number = bool(re.match(r"[-+.]?\d", following))
    if marker in OF_SCORES:
        return labels.numeric or not is_number
    if marker in OF_CHOICES:
        return is_number or not labels.numeric
    if marker == "overall" and is_number:
        return labels.numeric and not re.match(r"\d+ (?!or |to |out |points? )[a-z]", following)
    leading = labels.leading(following)
    return leading is not None and not re.match(r" (?!or |to |and )[a-z]", leading[1])


def with_usual_marker(text: str, words: tuple[str, ...]) -> str:
    """A task's own markers, such as `Class:`, are read as `Label:` is. For a score they would head something else."""
    if not words:
        return text
    either = "|".join(word.replace(" ", "[ _]") for word in words)
    as_a_key = (
        rf"(?<![^\W_])(?:{either})(?=[*_\"' ]{{0,4}}[:=>])|(?:^|(?<=[#*]))(?P<gap> ?)(?:{either})(?=[* ]{{0,4}}$)"
    )
    text = re.sub(as_a_key, r"\g<gap>label", text, flags=re.I | re.M)
    return re.sub(
        rf"\b(?:(?:{either}) is|(?:should be )?(?:classified|categori[sz]ed) as)(?= )", "verdict is", text, flags=re.I
    )
