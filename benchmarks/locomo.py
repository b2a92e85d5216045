"""Measure retrieval on LoCoMo: `python -m benchmarks.locomo locomo10.json [--by session] [--semantic]`.

LoCoMo is by Maharana et al., at github.com/snap-research/locomo, under CC BY-NC 4.0. It is not shipped here.
Each observation, or each session, becomes one file. A result answers a question when it holds or cites one of the
question's turns. Plain FTS5, and deja-vu where it is on PATH, search the same documents.
"""

import json
import os
import re
import sqlite3
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing
from datetime import datetime
from pathlib import Path
from statistics import mean
from typing import Any, NamedTuple
from unittest.mock import patch

import click

from benchmarks import deja
from fixtures.demo import isolated_environment
from memsearch import Memory

_UNANSWERABLE = 5
_DEPTH = 10

Sample = dict[str, Any]
# For a question, each result's documents, by name.
Searcher = Callable[[str], list[set[str]]]


class Document(NamedTuple):
    day: str
    lines: list[str]
    turns: set[str]


def turns(evidence: object) -> set[str]:
    """LoCoMo names turns in a string, a list, or a list of strings of several."""
    return set(re.findall(r"D\d+:\d+", str(evidence)))


def day_of(sample: Sample, session: str) -> str:
    moment = sample["conversation"][f"{session}_date_time"]
    return datetime.strptime(moment.partition(" on ")[2], "%d %B, %Y").date().isoformat()


def facts(sample: Sample) -> Iterator[Document]:
    for session, speakers in sample["observation"].items():
        for text, *evidence in (observation for said in speakers.values() for observation in said):
            yield Document(day_of(sample, session.removesuffix("_observation")), [text], turns(evidence))


def sessions(sample: Sample) -> Iterator[Document]:
    for session, said in sample["conversation"].items():
        if re.fullmatch(r"session_\d+", session):
            lines = [f"{turn['speaker']}: {' '.join(turn['text'].split())}" for turn in said]
            yield Document(day_of(sample, session), lines, {turn["dia_id"] for turn in said})


def memsearch_over(documents: dict[str, Document], project: Path, semantic: bool) -> Searcher:
    store = project / ".claude/memory"
    store.mkdir(parents=True)
    for name, (day, lines, _) in documents.items():
        (store / f"{name}.md").write_text("\n".join([f"---\nname: {name}\ndate: {day}\n---\n", *lines, ""]), "utf-8")
    return lambda question: [
        {Path(entry.path).stem for entry in (result, *result.copies)}
        for result in Memory(project).query(question, _DEPTH, semantic)
    ]


def fts5_over(documents: dict[str, Document], database: sqlite3.Connection) -> Searcher:
    """The Porter stemmer and bm25, with the words ORed."""
    database.execute("CREATE VIRTUAL TABLE documents USING fts5(name UNINDEXED, text, tokenize=porter)")
    rows = ((name, "\n".join(document.lines)) for name, document in documents.items())
    database.executemany("INSERT INTO documents VALUES (?, ?)", rows)

    def search(question: str) -> list[set[str]]:
        words = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", question))
        return [{name} for (name,) in database.execute("SELECT name FROM documents(?) ORDER BY rank", (words,))]

    return search


def deja_over(documents: dict[str, Document], home: Path, program: str) -> Searcher:
    for name, (day, lines, _) in documents.items():
        deja.write_transcript(home, name, day, lines)
    return lambda question: [{name} for name in deja.sessions_found(program, question)]


def ranks(sample: Sample, by: str, home: Path, semantic: bool) -> Iterator[tuple[str, int | None]]:
    """For each tool and each question that some document answers, the place of the first such document."""
    documents = {f"f{n}": document for n, document in enumerate((facts if by == "fact" else sessions)(sample))}
    with closing(sqlite3.connect(":memory:")) as database:
        tools = {
            "memsearch": memsearch_over(documents, home / "talk", semantic),
            "FTS5": fts5_over(documents, database),
        }
        if program := deja.program():
            tools["deja-vu"] = deja_over(documents, home, program)
        for question in sample["qa"]:
            answers = {name for name, document in documents.items() if document.turns & turns(question["evidence"])}
            if answers and question["category"] != _UNANSWERABLE:
                for tool, search in tools.items():
                    found = enumerate(search(question["question"])[:_DEPTH], 1)
                    yield tool, next((place for place, names in found if names & answers), None)


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--by", type=click.Choice(["fact", "session"]), default="fact", help="What one document is.")
@click.option("--semantic", is_flag=True, help="Also match by meaning.")
def main(file: Path, by: str, semantic: bool) -> None:
    """Print hit@1, hit@5 and MRR@10 for a file in the format of LoCoMo's locomo10.json."""
    os.environ.setdefault("HF_HOME", str(Path.home() / ".cache/huggingface"))
    found = defaultdict(list)
    try:
        for sample in json.loads(file.read_bytes()):
            with tempfile.TemporaryDirectory() as folder:
                home = Path(folder).resolve()
                with patch.dict(os.environ, deja.offline(isolated_environment(home)), clear=True):
                    for tool, rank in ranks(sample, by, home, semantic):
                        found[tool].append(rank)
    except (ValueError, KeyError, TypeError) as error:
        raise click.ClickException(f"{file}: not in the format of locomo10.json: {error!r}") from error
    if not found:
        raise click.ClickException(f"{file}: no question has a {by} that answers it")
    click.echo(f"{len(found['memsearch'])} questions\n{'':10} hit@1  hit@5  MRR@10")
    for tool, places in found.items():
        hits = (mean(rank is not None and rank <= depth for rank in places) for depth in (1, 5))
        figures = (*hits, mean(1 / rank if rank else 0 for rank in places))
        click.echo(f"{tool:10} {'  '.join(f'{figure:.3f}' for figure in figures)}")


if __name__ == "__main__":
    main()
