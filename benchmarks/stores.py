"""Seeded memory stores. Words follow Zipf's law, as those of real notes do, and some lessons are told twice."""

import random
from itertools import accumulate, product
from pathlib import Path

_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
VOCABULARY = ["".join(parts) + "x" for parts in product(_SYLLABLES, _SYLLABLES, _SYLLABLES[:8])]
random.Random(0).shuffle(VOCABULARY)
_WEIGHTS = list(accumulate(1 / (rank + 2) for rank in range(len(VOCABULARY))))

# Each word is in about one entry in 50, and the commonest in nearly half of them.
ORDINARY_QUERY = " ".join(VOCABULARY[100:103])
COMMON_QUERY = " ".join(VOCABULARY[:5])
ENTRIES_PER_FILE = 50
_REPEATED, _SHARED = 0.02, 0.01


class Writer:
    def __init__(self, seed: int = 0) -> None:
        self._random = random.Random(seed)
        self._shared: list[str] = []

    def facts(self, project: Path, count: int) -> Path:
        """One fact in each file."""
        store = _store(project, ".claude/memory")
        for number in range(count):
            header = f"name: {self._words(3)}\ndate: {self._day()}\ntype: project"
            (store / f"f{number}.md").write_text(f"---\n{header}\n---\n\n{self._words(18).capitalize()}.\n")
        return project

    def journals(self, project: Path, count: int, per_file: int = ENTRIES_PER_FILE) -> Path:
        """Lessons with a title, a cause and an action, in one store."""
        store = _store(project, ".agents/memory")
        for number in range(count // per_file):
            lessons: list[str] = []
            for _ in range(per_file):
                lessons.append(self._lesson(lessons))
            entries = (f"### {self._day()} — {lesson}\n" for lesson in lessons)
            (store / f"lessons-{number}.md").write_text("\n".join(["# Lessons\n", *entries]), encoding="utf-8")
        return project

    def projects(self, folder: Path, projects: int, entries: int) -> Path:
        for number in range(projects):
            self.journals(folder / f"project-{number}", entries // projects)
        return folder

    def _lesson(self, earlier: list[str]) -> str:
        draw = self._random.random()
        if earlier and draw < _REPEATED:
            # Without a judge, dream merges only the same words, so a repeat differs by an article.
            return self._random.choice(earlier).replace("Always ", "Always the ")
        if self._shared and draw < _REPEATED + _SHARED:
            return self._shared.pop(self._random.randrange(len(self._shared)))
        title, cause, action = self._words(5).capitalize(), self._words(12).capitalize(), self._words(10)
        lesson = f"{title}\n- **Context**: {cause}.\n- **Lesson**: Always {action}."
        if draw > 1 - 2 * _SHARED:
            self._shared.append(lesson)
        return lesson

    def _words(self, count: int) -> str:
        return " ".join(self._random.choices(VOCABULARY, cum_weights=_WEIGHTS, k=count))

    def _day(self) -> str:
        return f"2026-{self._random.randint(1, 12):02}-{self._random.randint(1, 28):02}"


def source_tree(project: Path, files: int) -> None:
    for number in range(files):
        folder = project / "src" / f"area{number // 2000}" / f"part{number // 20}"
        if number % 20 == 0:
            folder.mkdir(parents=True)
        (folder / f"module{number}.py").touch()


def _store(project: Path, folder: str) -> Path:
    (project / ".git").mkdir(parents=True, exist_ok=True)
    (project / folder).mkdir(parents=True, exist_ok=True)
    return project / folder
