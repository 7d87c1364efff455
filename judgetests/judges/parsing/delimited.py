"""Candidates between marks made for the purpose: `[[4]]`, `<score>4</score>`, `[RESULT] 4` and `\\boxed{4}`."""

import re
from collections.abc import Iterator
from dataclasses import replace

from judgetests.judges.parsing import markers
from judgetests.judges.parsing.candidate import Candidate, Rank
from judgetests.judges.parsing.prose import LOOK_AHEAD, Prose
from judgetests.judges.parsing.quotes import is_introduced, is_reported

_MARKER = "|".join(markers.ALL)

# Neither an index, as in x[[2]], nor a link.
_BRACKETS = re.compile(r"(?<![\w)\]])\[\[([^\[\]\n]{1,40})\]\](?!\()")
_TAG = re.compile(
    rf"<((?P<final>final_|overall_)?(?P<marker>{_MARKER}))(?: [^<>\n]{{1,60}})?>(?P<value>[^<]*+)(?:</\1>|\Z)", re.I
)
_RESULT = re.compile(rf"\[RESULT\]:?(?: (?:{_MARKER}):)?", re.I)
_BOXED = re.compile(r"\\boxed\{(?:\\text\w*\{)?(?=[^{}]{1,20}\})")

_ENCLOSING_TAG = re.compile(r"<(\w+)[^<>]*>\s*\Z")
_ANNOUNCED = re.compile(rf"(?:{_MARKER})(?: is)?[*_ ]*:?[*_\s]*\Z", re.I)
_END_OF_SENTENCE = re.compile(r"[*_)]*+(?: ?/ ?\d+| out of \d+)?[*_ \t]*+(?:\Z|[\n.!<])")


def delimited_candidates(prose: Prose) -> Iterator[Candidate]:
    for found in _BRACKETS.finditer(prose.visible):
        yield _explicit(prose, found, prose.mention(found.start(), *found.span(1)))
    yield from _tagged(prose)
    for found in _RESULT.finditer(prose.visible):
        candidate = prose.mention(found.start(), found.end())
        is_own = not is_reported(prose.visible, found.start())
        yield replace(candidate, rank=Rank.EXPLICIT) if is_own else replace(candidate, asserted=False)
    for found in _BOXED.finditer(prose.visible):
        # A judge of mathematics boxes answers too, so this is weak, and counts only at the end.
        if prose.ends_the_reply(prose.visible.index("}", found.end())):
            is_own = prose.is_asserted(found.start()) and not is_reported(prose.visible, found.start())
            yield replace(prose.mention(found.start(), found.end()), asserted=is_own)


def _tagged(prose: Prose) -> Iterator[Candidate]:
    tags = list(_TAG.finditer(prose.visible))
    has_a_final = any(found["final"] for found in tags)
    for found in tags:
        marker, candidate = found["marker"].lower(), prose.mention(found.start(), *found.span("value"))
        inside = prose.passage.text[found.start("value") : found.end("value")].strip()[:LOOK_AHEAD]
        if not (candidate.readable or markers.announces_a_verdict(marker, inside, prose.labels)):
            continue
        enclosing = _ENCLOSING_TAG.search(prose.before(found.start()))
        if (has_a_final and not found["final"]) or (enclosing and enclosing[1].lower() not in markers.WRAPPERS):
            yield replace(candidate, asserted=False)  # One aspect's, as in <tone><score>.
        elif (explicit := _explicit(prose, found, candidate)).rank == Rank.PERHAPS_QUOTED and marker in markers.LOOSE:
            yield replace(candidate, asserted=False)  # The item's answer comes in such tags too.
        else:
            yield explicit


def _explicit(prose: Prose, found: re.Match[str], candidate: Candidate) -> Candidate:
    """In the middle of a sentence, these marks may as well be the item's, or a verdict that was not given."""
    following, sentence = prose.after(found.end()), prose.sentence_before(found.start())
    if prose.labels.is_out_of_another(following):
        candidate = replace(candidate, readable=False)
    is_last = prose.ends_the_reply(found.end()) and not prose.passage.cut_off
    is_announced = bool(_ANNOUNCED.search(prose.before(found.start())))
    if is_reported(prose.visible, found.start()):
        return replace(candidate, asserted=False)
    if not re.search(r"\w", sentence):
        is_sure = is_last or is_announced or not is_introduced(prose.visible, found.start())
    elif prose.is_asserted(found.start()):
        is_sure = is_announced or bool(_END_OF_SENTENCE.match(following))
    elif is_last or is_announced:
        is_sure = is_last and is_announced
    else:
        return replace(candidate, asserted=False)
    return replace(candidate, rank=Rank.EXPLICIT if is_sure else Rank.PERHAPS_QUOTED)
