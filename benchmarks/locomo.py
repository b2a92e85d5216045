"""Measure retrieval on LoCoMo: `python -m benchmarks.locomo locomo10.json [--semantic]`.

LoCoMo is by Maharana et al., at github.com/snap-research/locomo, under CC BY-NC 4.0. It is not shipped here.
Each observation becomes one fact file. A result answers a question when it cites one of the question's turns.
"""

import json
import os
import re
import tempfile
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from statistics import mean
from typing import Any
from unittest.mock import patch

import click

from fixtures.demo import isolated_environment
from memsearch import Memory

_UNANSWERABLE = 5


def turns(evidence: object) -> set[str]:
    """LoCoMo names turns in a string, a list, or a list of strings of several."""
    return set(re.findall(r"D\d+:\d+", str(evidence)))


def write_facts(sample: dict[str, Any], project: Path) -> dict[str, set[str]]:
    """Returns the turns that each file cites."""
    store = project / ".claude/memory"
    store.mkdir(parents=True)
    cited = {}
    for session, speakers in sample["observation"].items():
        moment = sample["conversation"][session.replace("observation", "date_time")]
        day = datetime.strptime(moment.partition(" on ")[2], "%d %B, %Y").date()
        for text, *evidence in (observation for said in speakers.values() for observation in said):
            path = store / f"f{len(cited)}.md"
            path.write_text(f"---\nname: {path.stem}\ndate: {day}\n---\n\n{text}\n", encoding="utf-8")
            cited[str(path)] = turns(evidence)
    return cited


def ranks(sample: dict[str, Any], project: Path, semantic: bool) -> Iterator[int | None]:
    """For each question that some fact answers, the place of the first such fact among ten results."""
    cited, memory = write_facts(sample, project), Memory(project)
    for question in sample["qa"]:
        answers = {path for path, held in cited.items() if held & turns(question["evidence"])}
        if answers and question["category"] != _UNANSWERABLE:
            results = memory.query(question["question"], 10, semantic)
            paths = ({entry.path for entry in (result, *result.copies)} for result in results)
            yield next((place for place, shown in enumerate(paths, 1) if shown & answers), None)


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--semantic", is_flag=True, help="Also match by meaning.")
def main(file: Path, semantic: bool) -> None:
    """Print hit@1, hit@5 and MRR@10 for a file in the format of LoCoMo's locomo10.json."""
    os.environ.setdefault("HF_HOME", str(Path.home() / ".cache/huggingface"))
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder).resolve()
        try:
            with patch.dict(os.environ, isolated_environment(home), clear=True):
                samples = enumerate(json.loads(file.read_bytes()))
                found = [rank for n, sample in samples for rank in ranks(sample, home / f"talk{n}", semantic)]
        except (ValueError, KeyError, TypeError) as error:
            raise click.ClickException(f"{file}: not in the format of locomo10.json: {error!r}") from error
    if not found:
        raise click.ClickException(f"{file}: no question has an observation that answers it")
    click.echo(f"questions {len(found)}")
    for depth in (1, 5):
        click.echo(f"hit@{depth}     {mean(rank is not None and rank <= depth for rank in found):.3f}")
    click.echo(f"MRR@10    {mean(1 / rank if rank else 0 for rank in found):.3f}")


if __name__ == "__main__":
    main()
