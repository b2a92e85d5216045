"""What dream finds with no model: repeats in the same words, close retellings, plain conflicts and look-alikes."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from typing import NamedTuple

from memsearch.compare import MERGE, Verdict
from memsearch.compare.candidates import judged_pairs
from memsearch.compare.contradiction import name_different_cases
from memsearch.compare.profiles import Weights, shared_words
from memsearch.compare.wording import wording
from memsearch.consolidate.dream.merged_text import additions
from memsearch.consolidate.dream.merging import Merger
from memsearch.consolidate.dream.statements import RefusedEdits, Statement, statements_in
from memsearch.consolidate.operations import Operation, Passage
from memsearch.stores.library import File
from memsearch.text.dates import locate_date
from memsearch.text.markup import LINK_DEFINITION
from memsearch.text.terms import identifiers, numbers, terms

_PLAN_OR_LOG = r"(?:plans?|todos?|roadmaps?|logs?|changelog|history|progress)"
_IN_PLAN_OR_LOG = re.compile(rf"(?i)(?:^|/){_PLAN_OR_LOG}/")
_NAMED_PLAN_OR_LOG = re.compile(rf"(?i)(?:^|[-_/ ]){_PLAN_OR_LOG}\.\w+$")
_LABEL = re.compile(r"\W*(\w[\w ]{0,30})\**[:：](?!//)")
_CHECKBOX = re.compile(r"\[[ xX]\] ")
_TICK = re.compile(r"(?m)^[ \t]*[-*+] \[[xX]\] ")

_LARGEST_GROUP = 6
_MOST_CARRIED = 4
_MOST_LINES_MERGED = 80
_SIBLINGS_IN_A_SERIES = 3
# Under two headings, fewer terms than this are a label that recurs, as "Status: done" does.
_FEWEST_TERMS_ACROSS_TOPICS = 3
_LEAST_ALIKE_ACROSS_TOPICS = 0.45
# Few words match by chance, and one word in another's place is more often another fact than a repeat.
_WEIGHT_IF_SHORT = 0.7
_WEIGHT_IF_SUBSTITUTED = 0.6

Pair = tuple[Statement, Statement]


class _Likeness(NamedTuple):
    rank: float
    doubt: str = ""
    is_sure: bool = False


def by_rules(files: Sequence[File], merger: Merger, refusals: RefusedEdits) -> Iterator[Operation]:
    """For the files of one checkout. Conflicts are found across all of them, and repeats within each store."""
    copies = _copies([statement for file in files for statement in _candidates(file)], merger, refusals)
    distinct = list(copies)
    profiles = [statement.profile for statement in distinct]
    verdicts = [((distinct[one], distinct[other]), verdict) for one, other, verdict in judged_pairs(profiles, MERGE)]
    conflicts, alike = dict[Pair, Verdict](), dict[Pair, _Likeness]()
    for pair, verdict in _outside_series(verdicts):
        if refusals.are_apart(*pair):
            continue
        if verdict.outcome == "conflict":
            if not name_different_cases(*(side.entry.headings for side in pair)) and _are_comparable(*pair):
                conflicts[pair] = verdict
        elif likeness := _likeness(*pair, verdict, merger):
            alike[pair] = likeness
    weights = Weights(profiles)
    for pair, verdict in conflicts.items():
        yield Operation(op="conflict", passages=_whole(pair), reason=verdict.reason, rank=verdict.likeness)
    merged = list(_retellings(alike, {side for pair in conflicts for side in pair}))
    for group in merged:
        members = [copy for statement in group for copy in copies.pop(statement)]
        shared = ", ".join(shared_words([statement.profile for statement in group], weights))
        yield _merge(members, f"one lesson, told {len(members)} times ({shared})")
    yield from (_merge(same, f"the same words, {len(same)} times") for same in copies.values() if len(same) > 1)
    survivors = {statement: group[0] for group in merged for statement in group}
    left = {
        pair: it for pair, it in alike.items() if survivors.get(pair[0], pair[0]) is not survivors.get(pair[1], pair[1])
    }
    for group, best in _clusters(left, conflicts, refusals):
        shared = ", ".join(shared_words([statement.profile for statement in group], weights))
        reason = "; ".join(filter(None, (f"look alike ({shared})" if shared else "look alike", best.doubt)))
        yield Operation(op="merge", passages=_whole(sorted(group, key=precedence)), reason=reason, rank=best.rank)


def precedence(statement: Statement) -> tuple[bool, bool, bool, int, int, str, int]:
    """Sorts the survivor first: one that has to stay, or else the one with most details, or else most to say."""
    said, entry = statement.profile, statement.entry
    has_to_stay = not entry.pinned, not statement.is_always_loaded, not statement.leads_a_list
    details = identifiers(said.text) | numbers(said.text)
    return *has_to_stay, -len(details), -len(set(said.terms)), statement.source.relative, entry.line


def _whole(members: Iterable[Statement]) -> tuple[Passage, ...]:
    return tuple(Passage(member.place) for member in members)


def _merge(members: Sequence[Statement], reason: str) -> Operation:
    passages = additions([member.place for member in members])
    is_sure = sum(bool(passage.quote) for passage in passages) <= _MOST_CARRIED
    return Operation(op="merge", passages=passages, reason=reason, sure=is_sure, rank=1.0)


def _candidates(file: File) -> list[Statement]:
    """Not what repeats by design: plans, logs, date lines, rows of file lists, and the fields of a record."""
    source, entries = file.source, file.document.entries
    is_named = _NAMED_PLAN_OR_LOG.search(source.relative) and all(entry.shape != "fact" for entry in entries)
    if source.is_session_file or file.document.generated or is_named or _IN_PLAN_OR_LOG.search(source.relative):
        return []
    found = [statement for statement in statements_in(file) if statement.says_something]
    # Each file needs its own `[label]: URL` lines.
    needed = _record_fields(found) | {one for one in found if LINK_DEFINITION.fullmatch(one.entry.text.split("\n")[0])}
    return [one for one in found if not (one in needed or one.is_file_row or _is_date_line(one))]


def _is_date_line(statement: Statement) -> bool:
    body = statement.entry.body
    if not statement.profile.short or not (label := _LABEL.match(body)):
        return False
    return bool((date := locate_date(value := body[label.end() :])) and not terms(value[: date[1]] + value[date[2] :]))


def _record_fields(statements: Sequence[Statement]) -> set[Statement]:
    """A `- Status: done` between other labelled bullets is a field of the record around it."""
    labelled = defaultdict[tuple[str, ...], dict[str, list[Statement]]](lambda: defaultdict(list))
    for one in statements:
        if one.entry.shape in ("bullet", "paragraph") and one.profile.short and (label := _LABEL.match(one.entry.body)):
            labelled[one.topic][label[1]].append(one)
    fields = set[Statement]()
    for by_label in labelled.values():
        repeated = [found for found in by_label.values() if len(found) > 1]
        if len(repeated) > 1 and any(len({one.entry.fingerprint for one in found}) > 1 for found in repeated):
            fields.update(*by_label.values())
    return fields


def _copies(
    statements: Sequence[Statement], merger: Merger, refusals: RefusedEdits
) -> dict[Statement, list[Statement]]:
    """By the one that should stay, all the entries with its words, its store and its topic."""
    # Reading word for word is slow, and copies have the same terms.
    by_terms = defaultdict[object, list[Statement]](list)
    for statement in statements:
        by_terms[statement.source.reader, statement.topic, statement.profile.terms].append(statement)
    found = {}
    for alike in by_terms.values():
        by_words = defaultdict[object, list[Statement]](list)
        for statement in alike:
            by_words[len(alike) == 1 or wording(statement.profile.text)].append(statement)
        for same in by_words.values():
            if len(same) > 1:
                # In a list of dated bullets, "switched to A" may follow "switched to B", and has to stay the last word.
                same.sort(key=lambda one: (one.entry.shape == "bullet" and one.entry.date) or "", reverse=True)
                same.sort(key=merger.order_of_copies)
            first, *others = same
            found[first] = [first, *(one for one in others if not (one.is_step or refusals.are_apart(first, one)))]
    return found


def _outside_series(verdicts: Sequence[tuple[Pair, Verdict]]) -> Iterator[tuple[Pair, Verdict]]:
    """Without the lines of a log, which fill one frame, or of a template, which recur under many topics."""
    siblings = defaultdict[tuple[str, ...], set[str]](set)
    topics = defaultdict[Statement, set[tuple[str, ...]]](set)
    for (first, second), verdict in verdicts:
        if verdict.frame and not first.profile.action:
            siblings[verdict.frame].update((first.profile.text, second.profile.text))
        for statement in (first, second) if verdict.plain else ():
            topics[statement].update((first.topic, second.topic))
    for (first, second), verdict in verdicts:
        places = max(len(topics[first]), len(topics[second])) if first.topic != second.topic else 0
        if max(places, len(siblings[verdict.frame])) < _SIBLINGS_IN_A_SERIES:
            yield (first, second), verdict


def _are_comparable(first: Statement, second: Statement) -> bool:
    """Under two topics, a labelled value is a field of each, and a numbered step is one of each procedure."""
    if first.topic == second.topic:
        return True
    are_fields = all(side.profile.short and _LABEL.match(side.entry.body) for side in (first, second))
    is_decided = first.profile.is_decision and second.profile.is_decision
    return not ((are_fields and not is_decided) or (first.is_step and second.is_step))


def _likeness(first: Statement, second: Statement, verdict: Verdict, merger: Merger) -> _Likeness | None:
    pair = first, second
    if verdict.outcome == "unrelated" or first.source.reader != second.source.reader:
        return None
    if any(side.is_step or _CHECKBOX.match(side.entry.body) for side in pair) or _is_index_of(*pair):
        return None
    # A mere resemblance is not worth a person's time where memsearch could not act on their answer.
    if verdict.outcome != "same" and merger.is_by_hand([side.place for side in pair]):
        return None
    is_short = first.profile.short or second.profile.short
    rank = verdict.likeness * (_WEIGHT_IF_SHORT if is_short else 1) * (_WEIGHT_IF_SUBSTITUTED if verdict.frame else 1)
    if first.topic != second.topic:
        is_label = min(len(set(side.profile.terms)) for side in pair) < _FEWEST_TERMS_ACROSS_TOPICS
        where = "in different files" if first.source.path != second.source.path else "under different headings"
        doubt = "; ".join(filter(None, (verdict.reason, f"they stand {where}")))
        return None if is_label or verdict.likeness < _LEAST_ALIKE_ACROSS_TOPICS else _Likeness(rank, doubt)
    if verdict.outcome == "unsure":
        return _Likeness(rank, verdict.reason)
    doubt = "" if verdict.plain else _doubt_of_form(*pair)
    return _Likeness(rank, doubt, is_sure=not doubt)


def _is_index_of(first: Statement, second: Statement) -> bool:
    """Whether one is a line of MEMORY.md that names the other's file."""
    pairs = (first, second), (second, first)
    return any(a.source.is_main_index and os.path.basename(b.source.path) in a.entry.text for a, b in pairs)


def _doubt_of_form(first: Statement, second: Statement) -> str:
    texts = first.entry.text, second.entry.text
    if (first.entry.shape == "fact") != (second.entry.shape == "fact"):
        return "only one is a file of its own"
    if _TICK.findall(texts[0]) != _TICK.findall(texts[1]):
        return "only one is ticked off"
    if first.entry.private or second.entry.private:
        return "part of it is private"
    return "they are too long to be one lesson" if max(text.count("\n") for text in texts) >= _MOST_LINES_MERGED else ""


def _retellings(alike: dict[Pair, _Likeness], disputed: set[Statement]) -> Iterator[list[Statement]]:
    """Groups in which each entry is surely the same as every other, and as none outside. The survivor is first.

    So no chain of matches ever joins two entries that differ, in this run or the next.
    """
    matches = defaultdict[Statement, set[Statement]](set)
    for pair, likeness in alike.items():
        for side in pair if likeness.is_sure else ():
            matches[side].update(pair)
    for statement, group in matches.items():
        is_closed = all(matches[member] == group for member in group)
        if is_closed and disputed.isdisjoint(group) and (ordered := sorted(group, key=precedence))[0] is statement:
            yield ordered


def _clusters(
    alike: dict[Pair, _Likeness], conflicts: dict[Pair, Verdict], refusals: RefusedEdits
) -> Iterator[tuple[list[Statement], _Likeness]]:
    """Join pairs, best first, while half of the pairs between two groups look alike. Other pairs stand alone."""
    groups, best = dict[Statement, list[Statement]](), dict[Statement, _Likeness]()
    ranked = sorted(alike.items(), key=lambda item: -item[1].rank)
    for (first, second), likeness in ranked:
        one, other = groups.setdefault(first, [first]), groups.setdefault(second, [second])
        if one is other or len(one) + len(other) > _LARGEST_GROUP:
            continue
        between = list(product(one, other))
        may_meet = not any(p in conflicts or p[::-1] in conflicts or refusals.are_apart(*p) for p in between)
        if may_meet and 2 * sum(pair in alike or pair[::-1] in alike for pair in between) >= len(between):
            best[one[0]] = max(best.get(one[0], likeness), best.pop(other[0], likeness))
            one += other
            groups |= dict.fromkeys(other, one)
    yield from ((groups[leader], likeness) for leader, likeness in best.items())
    bridged = set()
    for (first, second), likeness in ranked:
        if len(leaders := frozenset((groups[first][0], groups[second][0]))) == 2 and leaders not in bridged:
            bridged.add(leaders)
            yield [first, second], likeness
