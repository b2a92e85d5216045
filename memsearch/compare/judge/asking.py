"""One run's questions to the judge. A judge that fails costs a warning, and never stops the run."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache

from memsearch.compare.judge.backends import Backend, backend_for
from memsearch.compare.judge.exam import take_exam
from memsearch.compare.judge.protocol import LONGEST_TEXT, JudgeError, JudgeUnavailable, Pair, Purpose, Ruling, Side
from memsearch.compare.judge.record import JudgeRecord, ruling_key
from memsearch.config import Config
from memsearch.layouts.claude import slug
from memsearch.layouts.stores import Source
from memsearch.parsing.entry import ParsedEntry
from memsearch.paths import is_inside
from memsearch.progress import Progress, silently
from memsearch.projects.identity import Project
from memsearch.projects.registry import Registry
from memsearch.reports import JudgeSummary
from memsearch.text.credentials import mask, without_private

# One odd entry may spoil a batch. Two spoilt batches in a row are the judge's fault, and more would only cost more.
_FAILURES_IN_A_ROW = 2


def open_judge(
    config: Config, purpose: Purpose, *, preview: bool = False, cached_only: bool = False, progress: Progress = silently
) -> "Judge | None":
    """None unless the user has set one up. With `cached_only` it asks nothing, and gives what it has said before."""
    if config.judge is None:
        return None
    budget = 0 if cached_only else config.judge.budget // 1000
    return Judge(config, backend_for(config.judge, config.folders), purpose, budget, preview or cached_only, progress)


class Judge:
    def __init__(
        self, config: Config, backend: Backend, purpose: Purpose, budget: int, is_preview: bool, progress: Progress
    ) -> None:
        self.name = backend.name
        self.asked = 0
        self.warnings: list[str] = []
        self._config, self._backend, self._purpose = config, backend, purpose
        self._budget, self._is_preview, self._progress = budget, is_preview, progress
        record = JudgeRecord.read(config.folders)
        self._known, self._previewed = record.rulings, record.previewed
        self._mistakes = record.mistakes.get(backend.identity) if backend.settings.check else []
        self._sent: set[str] = set()
        self._unanswered: set[str] = set()
        self._failures = 0
        self._has_opted_out = opt_out_test(config)

    @property
    def may_act(self) -> bool:
        """Whether it has passed the exam, or is excused from it. Read this after `ask`, which sets the exam."""
        return self._mistakes == []

    @property
    def remaining(self) -> int:
        """How many of the pairs that it was given have no ruling yet."""
        return len(self._unanswered)

    def may_see(self, source: Source, entry: ParsedEntry) -> bool:
        is_personal = source.store.layout.personal and not self._config.personal
        return not (entry.private or is_personal or (source.project and self._has_opted_out(source.project)))

    def ask(self, pairs: Sequence[Pair]) -> list[Ruling | None]:
        """Rulings on pairs, which come best first. None where the budget or the judge gave out."""
        shown = {side: _as_shown(side) for side in {side for pair in pairs for side in pair}}
        keys = [ruling_key(self._backend.identity, self._purpose, (shown[a], shown[b])) for a, b in pairs]
        self._charge_for_previews(keys)
        unasked: dict[str, Pair] = {}
        for key, (a, b) in zip(keys, pairs, strict=True):
            if len(unasked) < self._budget and key not in self._known and key not in self._sent:
                unasked.setdefault(key, (shown[a], shown[b]))
        if unasked:
            self._send(unasked)
        self._unanswered = self._unanswered.union(keys).difference(self._known)
        if self._mistakes and pairs:
            self._warn(f"failed the check, so it only orders the review list: {self._mistakes[0]}")
        return [
            self._trusted(self._known[key], saw_all=(shown[a], shown[b]) == (a, b)) if key in self._known else None
            for key, (a, b) in zip(keys, pairs, strict=True)
        ]

    def explain(self, ruling: Ruling) -> str:
        """Who decided, and why."""
        return f"judge {self.name}: {ruling.reason or ruling.verdict}"

    def summary(self) -> JudgeSummary:
        return JudgeSummary(name=self.name, asked=self.asked, remaining=self.remaining, may_act=self.may_act)

    def _trusted(self, ruling: Ruling, *, saw_all: bool) -> Ruling:
        """Two entries may differ in just the part that was masked or cut off."""
        if self.may_act and (saw_all or ruling.verdict != "same"):
            return ruling
        return ruling._replace(sure=False, text=None)

    def _charge_for_previews(self, keys: Sequence[str]) -> None:
        """A real run counts what its preview asked as its own, so that it applies the plan that the user has read."""
        if not self._is_preview and (used := self._previewed.intersection(keys)):
            self._budget -= len(used)
            self._previewed -= used
            with JudgeRecord.update(self._config.folders) as record:
                record.previewed -= used

    def _send(self, unasked: Mapping[str, Pair]) -> None:
        batches = list(self._batches(unasked))
        for batch in self._progress(batches, f"Asking {self.name} about {len(unasked):,} pairs"):
            if self._failures >= _FAILURES_IN_A_ROW:
                break
            try:
                if self._mistakes is None:
                    self._mistakes = take_exam(self._backend)
                self._send_batch(batch)
                self._failures = 0
            except JudgeError as error:
                self._failures += _FAILURES_IN_A_ROW if isinstance(error, JudgeUnavailable) else 1
                self._warn(f"{error}; the rules decided alone where it gave no answer")

    def _send_batch(self, batch: Mapping[str, Pair]) -> None:
        self._budget -= len(batch)
        self._sent.update(batch)
        rulings = self._backend.rule_on(list(batch.values()), self._purpose)
        answered = {key: ruling for key, ruling in zip(batch, rulings, strict=True) if ruling}
        self.asked += len(batch)
        self._known |= answered
        # Saved batch by batch, so that an interrupted run has not paid in vain.
        with JudgeRecord.update(self._config.folders) as record:
            record.add(answered, is_preview=self._is_preview)
        if len(answered) < len(batch):
            self._warn("left some pairs unanswered; the next run asks again")

    def _batches(self, pairs: Mapping[str, Pair]) -> Iterator[dict[str, Pair]]:
        batch: dict[str, Pair] = {}
        size = 0
        for key, pair in pairs.items():
            length = sum(len(side.text) + len(side.under) for side in pair)
            if batch and (len(batch) == self._backend.most_pairs or size + length > self._backend.most_characters):
                yield batch
                batch, size = {}, 0
            batch[key] = pair
            size += length
        yield batch

    def _warn(self, message: str) -> None:
        if (warning := f"the judge {self.name} {message}") not in self.warnings:
            self.warnings.append(warning)


def _as_shown(side: Side) -> Side:
    return Side(*(mask(without_private(text))[:LONGEST_TEXT] for text in side))


def has_opted_out(project: Project, opt_out: Sequence[str]) -> bool:
    roots = (project.root, project.main_root, *project.former_roots)
    for reference in opt_out:
        folder = os.path.expanduser(reference)
        if project.answers_to(reference):
            return True
        if os.path.isabs(folder) and any(is_inside(root, os.path.realpath(folder)) for root in roots):
            return True
        # An unplaced store is known only by the slug of its path.
        wanted = slug(os.path.realpath(folder)) if os.path.isabs(folder) else f"-{slug(reference)}"
        if project.unplaced and f"{wanted}-" in f"{project.name}-":
            return True
    return False


def opt_out_test(config: Config) -> Callable[[Project], bool]:
    """A test that also holds for another clone of a registered project that has opted out."""
    registry = Registry(config.folders)
    registered = map(registry.project_at, registry.roots if config.opt_out else ())
    keys = {project.key for project in registered if has_opted_out(project, config.opt_out)}
    return cache(lambda project: project.key in keys or has_opted_out(project, config.opt_out))
