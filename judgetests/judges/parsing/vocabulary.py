"""The English words that the rules go by."""

import re

SCORE_MARKERS = {"score", "rating", "grade"}
CHOICE_MARKERS = {"verdict", "winner"}
FIRM_MARKERS = SCORE_MARKERS | CHOICE_MARKERS
"""The other markers also head ordinary prose, and the item's answer."""
MARKERS = FIRM_MARKERS | {"answer", "result", "decision", "judgment", "judgement", "conclusion", "outcome", "overall"}
MARKERS |= {"label", "choice", "preference", "preferred"}
FINAL = {"final", "overall", "total"}
QUALIFIERS = FINAL | {"my", "the", "our", "judge", "quality", "numeric", "numerical", "binary", "predicted"}
"""After these, a marker is about the whole item. After "Fluency", it would be about one aspect."""
WRAPPERS = MARKERS | FINAL | {"evaluation", "assessment", "output", "response", "review", "data"}
"""The JSON keys and tags that hold the whole evaluation, rather than one aspect of it."""
WHOLE_ITEM = {"answer", "response", "reply", "output", "submission", "solution", "summary", "translation", "essay"}
WHOLE_ITEM |= {"story", "plan", "claim"}

CONCLUDING = {"so", "therefore", "thus", "hence", "overall", "conclusion", "summary"}
ASSERTING = CONCLUDING | {"i", "we", "have", "would", "can", "say", "think", "believe", "find", "conclude", "concluded"}
ASSERTING |= {"determined", "it", "it's", "is", "be", "clear", "evident", "that", "which", "why", "and", "in", "the"}
ASSERTING |= {"but", "better", "preferred"}
"""These may lead up to a verdict without changing it, as in "I have determined that"."""
LAST_WORD = {"my", "final", "overall", "actually", "wait", "reflection", "correction", "revised", "updated", "adjusted"}
LAST_WORD |= {"revise", "corrected"}
REASONS = {"because", "since", "as", "given", "due", "overall"}
CONTRASTS = {"but", "though", "although", "yet", "however", "while", "whereas"}
CONDITIONS = {"if", "unless", "otherwise", "whether"}
HEDGES = {"maybe", "perhaps", "possibly"}
PARTLY = {"partly", "partial", "partially", "mostly", "part"}
DENIALS = {"not", "cannot", "never", "no", "neither", "nor", "than", "could", "might", "should", "would", "earn", "get"}
NOT_NAMES = DENIALS | HEDGES | CONDITIONS | CONTRASTS | {"either", "both", "probably", "almost", "nearly", "except"}
NOT_NAMES |= {"in", "on", "at", "for", "with", "from", "like", "unlike", "over", "above", "below", "against"}
NOT_NAMES |= {"reject", "avoid", "discard", "eliminate", "exclude", "worse", "worst", "loser", "wrong", "unsafe"}
"""Any other word before a letter is taken for its name, as in "Trajectory B"."""
NOT_ASPECTS = {"balance", "reflection", "thought", "whole", "scale", "instruction", "this", "that", "these"}
OTHER_OWNERS = {"its", "their", "reference", "confidence", "certainty", "max", "maximum", "min", "minimum", "sub"}
OTHER_OWNERS |= {"example", "expected", "previous", "previously", "initial", "draft", "perfect", "full"}

_WORD = re.compile(r"[^\W_]+(?:'s\b)?")
SENTENCE_BREAK = re.compile(r"\n|[.!?][*_)\0]* |</\w+>")


def words_in(text: str) -> list[str]:
    """The words in lower case, with "n't" and "'d" spelt out."""
    return _WORD.findall(text.casefold().replace("\u2019", "'").replace("n't", " not").replace("'d", " would"))


def first_sentence(text: str) -> str:
    end = SENTENCE_BREAK.search(text)
    return text[: end.end()].rstrip() if end else text
