"""The forms in which a judge gives its verdict outside JSON. docs/replies.md has them as a table."""

import re
from collections.abc import Iterator
from dataclasses import replace

from judgetests.judges.parsing import vocabulary
from judgetests.judges.parsing.claims import Claim, Place, Rank
from judgetests.judges.parsing.labels import NUMBER, OPENING_MARKS, Label, Labels
from judgetests.judges.parsing.quotes import HIDDEN, WINDOW, Passage, is_introduced, is_reported
from judgetests.judges.parsing.vocabulary import SENTENCE_BREAK, first_sentence, words_in

_DELIMITED = r"""
      (?<![\w)\]]) \[\[ (?P<brackets>[^\[\]\n]{1,40}) \]\] (?!\()  # Neither an index, as in x[[2]], nor a link.
    | \[RESULT\] :? (?:\ \w+:)? (?P<result> \s*+ \[? [^\[\n]*+ )
    | <(?:final_|overall_|predicted_)? (?P<tag>MARKERS) (?:\ [^<>\n]{1,60})? > (?P<tagged>[^<]*+) (?:</\w++>|\Z)
    | \\boxed\{ (?:\\text\w*\{)? (?P<boxed>[^{}]{1,20}) \} \W*+\Z"""
_HEADING = re.compile(
    r"""(?<![^\W_]) (?P<word>[^\W_]++) (?:\ is(?=:))? (?:\ ?\([^()\n]{1,20}\))? [*_\ \t]*+
        (?: (?P<colon>[:=]) | \| | (?=\n) | [-\u2013\u2014]\  )""",
    re.I | re.X,
)
_SPOKEN = re.compile(
    r"""\b(?: (?P<subject>\w++) \ (?:is|(?P<of>of)) | deserves | earns | merits | gets
        | (?:should\ be\ )? (?:classified|categori[sz]ed) \ as
        | (?:give|rate|score|award|assign|grade) \ (?:it|(?:this|the) (?:\ (?P<object>(?!a[ns]?\ )[a-z]++))?)
          (?:\ as|\ of)?
        | (?:lower|rais|reduc|revis|adjust)(?:e|ing)? \ (?:it|that|this|(?:my|the)\ \w+) \ to
        | (?<=I\ )(?P<prefer>prefer|choose|pick)
        | (?:final\ score|overall,?) (?= \ \d | \ (?:\w+\ )?\w\ (?:is|wins)\b )
        ) (?:\ an?(?=\ [*_]*+\d))? (?=\ )""",
    re.I | re.X,
)
_GRANTING = re.compile(
    r"""\b(?: (?<!from\ ) (?:giv|assign|award|rat|deserv|earn|merit|warrant|receiv|justif)(?:e?s?|e[dn]|y?ing|ies)
              (?:\ (?!(?:for|of|from|below)\b) \w++){0,4}
            | (?: gets | has | with | result(?:s|ing)\ in | (?:lead|correspond)(?:s|ing)\ to ) \ an? (?:\ \w++)?
            | my | final
        ) [\ *]*+ \Z""",
    re.I | re.X,
)
_WINS = re.compile(r"\b(?P<letter>[A-Z])\)?[*_]*+ (?:wins|is (?:\w+ly )?better)[*_]*+(?:\.|\Z)")
_DASHES = ("-", "\u2013", "\u2014")
_BARE_NUMBER = re.compile(rf"(?<![\w./,-])(?:(?={NUMBER}(?: ?/ ?| out of )\d)|(?P<name>[^\W\d]++)\**:(?=[ *]*+\d))")


def prose_claims(passage: Passage, labels: Labels) -> list[Claim]:
    found = [*_delimited(passage, labels), *_headed(passage, labels)]
    if any(claim.rank == Rank.EXPLICIT for claim in found):
        return found
    for form in (_spoken, _phrases, _winners, _bare_numbers, _last_line):
        found += form(passage, labels)
    if opening := _opening(passage, labels):  # "2, since it is no 5/5" is not in doubt.
        return [opening, *(other for other in found if other.is_given or other.rank > Rank.MENTION)]
    return found


def _delimited(passage: Passage, labels: Labels) -> Iterator[Claim]:
    """`[[4]]`, `[RESULT] 4`, `<score>4</score>` and `\\boxed{4}`."""
    for match in re.finditer(_DELIMITED.replace("MARKERS", "|".join(labels.markers)), passage.unquoted, re.I | re.X):
        place = Place(passage, labels, match.start(), *match.span(match.lastgroup or 0))
        tag, after = (match["tag"] or "").lower(), passage.text[match.end() : match.end() + WINDOW]
        if tag and not labels.is_attempted(tag, place.following):
            continue
        is_given = match["result"] is not None or place.is_given
        if match["boxed"] or (after and not is_given) or is_reported(passage.unquoted, place.start):
            yield replace(place.mention(), survives_a_cut=False)
            continue
        last_words = words_in(place.before)[-2:]
        opens_a_sentence = not place.lead_in_words and labels.read(place.following)
        is_in_a_sentence = "or" in last_words or (words_in(first_sentence(after)) and not opens_a_sentence)
        may_be_quoted = is_in_a_sentence or is_introduced(passage.unquoted, place.start) or not is_given
        is_in_an_aspects_tag = after.lstrip().startswith("</") and not vocabulary.WRAPPERS & set(words_in(after)[:1])
        is_unsure = is_in_an_aspects_tag or (may_be_quoted and labels.markers.isdisjoint(last_words))
        yield place.claim(Rank.PERHAPS_QUOTED if is_unsure else Rank.EXPLICIT)


def _headed(passage: Passage, labels: Labels) -> Iterator[Claim]:
    """`Score: 4`, a heading with the value below it, or a table's row."""
    for match in _HEADING.finditer(passage.unquoted):
        marker = match["word"].lower()
        if marker not in labels.markers:
            continue
        place = Place(passage, labels, match.start(), match.end())
        if place.label and place.following.lstrip("*_ ").startswith("\n"):
            opens_a_list = place.following.lstrip(OPENING_MARKS).startswith(("1. ", "1) "))
            if opens_a_list or _is_one_of_several(place.label, place.following, labels):
                place.label = None
        elif place.label and place.label.has_a_name and place.label.rest.lstrip("* ").startswith(_DASHES):
            place.label = None if _is_one_of_several(place.label, place.following, labels) else place.label
        opens_a_sentence = vocabulary.QUALIFIERS.issuperset(place.lead_in_words) and HIDDEN not in place.lead_in
        is_attempted = match["colon"] and labels.is_attempted(marker, place.following)
        if not (is_attempted or (opens_a_sentence and place.label)):
            continue
        if is_reported(passage.unquoted, place.start - len(place.lead_in)):
            yield place.claim(Rank.MENTION, is_given=False)
        elif opens_a_sentence:
            yield place.claim(_rank_of_heading(place, marker), is_given=not (marker == "answer" and _is_midway(place)))
        else:
            yield replace(place.mention(), is_given=place.is_given and marker in vocabulary.FIRM_MARKERS)


def _is_midway(place: Place) -> bool:
    """Whether words come before this line, and prose after it. A field such as `Confidence: high` is no prose."""
    next_line = place.following.strip().partition("\n")[2].lstrip().partition("\n")[0]
    is_a_field = ":" in next_line and len(words_in(next_line.partition(":")[0])) == 1
    return words_in(place.before) != place.lead_in_words and bool(words_in(next_line)) and not is_a_field


def _rank_of_heading(place: Place, marker: str) -> Rank:
    if marker == "answer":  # Judges restate the item's answer, or work out the right one, in just this way.
        is_last = "final" in place.lead_in_words and "\n" not in place.following.strip()
        return Rank.PERHAPS_QUOTED if is_last else Rank.MENTION
    for text in (place.before + marker, place.before.rstrip(" *#-\n")):  # This line, and the line above.
        words = words_in(text.rpartition("\n")[2])
        if len(words) <= 3 and vocabulary.FINAL & set(words) and words[-1] in vocabulary.WRAPPERS | {marker}:
            return Rank.EXPLICIT
    return Rank.STATEMENT


def _spoken(passage: Passage, labels: Labels) -> Iterator[Claim]:
    """`I give it 4/5`, `it deserves a 4`, and a last sentence such as `The solution is incorrect.`"""
    for match in _SPOKEN.finditer(passage.unquoted):
        subject = (match["subject"] or "").lower()
        if subject and subject not in labels.markers and subject not in vocabulary.WHOLE_ITEM:
            continue
        place = Place(passage, labels, *match.span())
        if not place.label:
            continue
        mention, is_last = replace(place.mention(), survives_a_cut=False), not words_in(place.label.rest)
        if match["object"] and match["object"].lower() not in vocabulary.WHOLE_ITEM and not is_last:
            yield place.claim(Rank.MENTION, is_given=False)  # As in "I rate the tone 5, but".
        elif match["of"] and subject in vocabulary.FIRM_MARKERS and not _is_granted(place):
            yield place.claim(Rank.MENTION, is_given=False)
        elif not (subject or match["prefer"]) or subject in {*vocabulary.FIRM_MARKERS, *labels.class_markers}:
            yield mention
        elif match["prefer"] or subject in vocabulary.WHOLE_ITEM:
            # By itself, "The answer is B" may be the judge's answer to the item's question.
            is_a_grade = not subject or len(place.label.written) > 1 or {"better", "preferred"} & {*place.lead_in_words}
            closes = is_last and not labels.numeric and vocabulary.ASSERTING.issuperset(place.lead_in_words)
            if (is_a_grade and closes) or {"so", "therefore", "thus"} & set(place.lead_in_words[-2:]):
                yield mention


def _is_granted(place: Place) -> bool:
    """There is no end to the ways of withholding "a score of 5", so it counts only where it is plainly given."""
    clause = words_in(place.lead_in.rpartition(",")[2])
    stands_alone = (vocabulary.ASSERTING | vocabulary.QUALIFIERS | {"a", "an"}).issuperset(clause)
    return stands_alone or bool(_GRANTING.search(place.lead_in))


def _winners(passage: Passage, labels: Labels) -> Iterator[Claim]:
    """`Assistant A is better.` contradicts a mention such as `Answer: B`, which may be the judge's own solution."""
    for match in _WINS.finditer(passage.unquoted):
        if match["letter"] in labels.words:
            yield Claim(Rank.MENTION, match["letter"], match[0], is_given=False)


def _phrases(passage: Passage, labels: Labels) -> Iterator[Claim]:
    """A label of three words or more, such as `Output (a) is better`, that is a clause by itself."""
    for match in labels.pattern.finditer(passage.unquoted if labels.phrases else ""):
        if labels.matched(match) not in labels.phrases:
            continue
        place = Place(passage, labels, match.start(), match.start())
        after = passage.text[match.end() : match.end() + WINDOW]
        rest, clause = first_sentence(after), words_in(place.lead_in.rpartition(",")[2])
        concludes = not vocabulary.CONCLUDING.isdisjoint(place.lead_in_words[:2])
        is_the_last_word = (concludes or not words_in(after[len(rest) :])) and ":" not in place.lead_in
        # Earlier in a reply, "At first, Output (a) is better" may well be taken back.
        opens = vocabulary.ASSERTING.issuperset(clause) and (is_the_last_word or clause or not place.lead_in_words)
        sums_up = concludes and vocabulary.CONTRASTS.isdisjoint(words_in(rest))
        endings = vocabulary.REASONS | ({"than", "in", "for", "at", "and"} if sums_up else {"than"})
        ends = endings.issuperset(words_in(rest)[:1]) and not rest.endswith(("?", ":"))
        is_taken_back = not is_the_last_word and not {"but", "however", "yet"}.isdisjoint(words_in(rest))
        is_taken_back |= any(choice["prefer"] for choice in _SPOKEN.finditer(rest))
        is_given = bool(opens and ends and not is_taken_back) and place.is_given and not place.is_about_an_aspect()
        rank = Rank.STATEMENT if (is_given or is_the_last_word) and not labels.class_markers else Rank.MENTION
        yield Claim(rank, labels.matched(match), match[0], is_given)


def _bare_numbers(passage: Passage, labels: Labels) -> Iterator[Claim]:
    """A fraction that stands out, or a whole reply such as `Coherence: 3`. Any other only contradicts mentions."""
    for match in _BARE_NUMBER.finditer(passage.unquoted if labels.ends else ""):
        name = (match["name"] or "").lower()
        if name in labels.markers:
            continue
        place = Place(passage, labels, *match.span())
        label = place.label or labels.leading(place.following)
        if name and place.label and place.is_given:
            is_everything = not words_in(place.before)[1:] and not words_in(place.label.rest)
            rank = Rank.STATEMENT if name in vocabulary.LAST_WORD else Rank.MENTION
            yield place.claim(rank, is_given=is_everything and not passage.cut_off)
        elif not name and place.label:
            stands_out = not place.lead_in_words or place.lead_in.rstrip(" *").endswith(":")
            yield replace(place.mention(), is_given=stands_out and place.is_given)
        elif label and not name:
            yield Claim(Rank.MENTION, label.written, first_sentence(place.following), is_given=False)


def _last_line(passage: Passage, labels: Labels) -> Iterator[Claim]:
    before, _, line = passage.unquoted.rpartition("\n")
    label = _unmarked_label(line[:WINDOW], labels)
    if label and not words_in(label.rest) and before.rstrip().endswith((".", "!", f"\n{line}")):
        yield Place(passage, labels, len(before) + 1, len(before) + 1).mention()


def _opening(passage: Passage, labels: Labels) -> Claim | None:
    """A reply that is a label, or that opens with a label and a line break or a punctuation mark."""
    label = _unmarked_label(passage.text[:WINDOW], labels)
    if not label or _is_one_of_several(label, passage.unquoted, labels):
        return None
    if label.written in labels.phrases and words_in(first_sentence(label.rest)):  # That is for `_phrases` to weigh.
        return None
    line = label.rest.lstrip("*_`\"'").partition("\n")[0]
    # "Response A" heads a discussion, and "Correct: no" a checklist.
    is_a_sentence = not passage.cut_off and "\n" not in label.rest and line[:1] in ".:" and len(words_in(line)) > 2
    is_a_heading = (label.has_a_name or line.startswith(":")) and not is_a_sentence
    if (words_in(label.rest) or passage.cut_off) and (is_a_heading or passage.unquoted.startswith(HIDDEN)):
        return None
    if not words_in(line):
        return Place(passage, labels, 0, 0).claim(Rank.STATEMENT)
    if labels.class_markers and label.written.casefold() not in ("yes", "no", "true", "false"):
        # "Hate, in any form, is absent" only has a class as its subject.
        named = {labels.matched(match) for match in labels.pattern.finditer(passage.unquoted)}
        if len(named) > 1 or (line.startswith(",") and words_in(line)[0] not in vocabulary.REASONS):
            return None
    return None if line.lstrip()[0].isalnum() else Place(passage, labels, 0, 0).claim(Rank.MENTION)


def _unmarked_label(text: str, labels: Labels) -> Label | None:
    """With no marker before it, "1. It is" may open a list, and 8,6 may be two scores."""
    label = labels.read(text)
    if not label or (label.written + label.rest).startswith(("1. ", "1) ", "I, ")):
        return None
    return None if "," in label.written and all(map(labels.includes, label.written.split(","))) else label


def _is_one_of_several(label: Label, text: str, labels: Labels) -> bool:
    """Whether another label heads a sentence too. Below a score on a line by itself, numbers only count reasons."""
    if labels.numeric and not words_in(label.rest.partition("\n")[0]):
        return False
    others = (labels.leading(sentence[:WINDOW].lstrip("-# ")) for sentence in SENTENCE_BREAK.split(text))
    return any(other and other.written != label.written and not other.opens_a_clause for other in others)
