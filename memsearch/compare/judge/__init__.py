"""The opt-in judge: a language model that settles the pairs which the rules cannot.

asking.py      a run's questions: what is sent, in which batches, and within which budget
protocol.py    the instructions, the request, and reading the reply
backends.py    how a request reaches an agent's program, a URL or a command
exam.py        the built-in pairs that a judge must get right before it may act
record.py      the rulings and exam results that are kept between runs
opting_out.py  the projects that no judge may see
wording.py     the guards on text that a judge offers
setup.py       what `setup judge` and the cron line need
"""

from memsearch.compare.judge.asking import Judge, open_judge
from memsearch.compare.judge.protocol import Ruling, Side
from memsearch.compare.judge.wording import checked_wording

__all__ = ["Judge", "Ruling", "Side", "checked_wording", "open_judge"]
