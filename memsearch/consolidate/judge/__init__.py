"""The opt-in judge: a language model that reads sheets, and points at what should change.

backends.py    how a sheet reaches an agent's program, a URL or a command, and how the reply is read
check.py       the built-in sheets that a judge must get right before it may act
setup.py       what `setup judge` and the cron line need
"""

from memsearch.config import Config
from memsearch.consolidate.judge.backends import Judge, JudgeError, JudgeUnavailable, judge_for

__all__ = ["Judge", "JudgeError", "JudgeUnavailable", "open_judge"]


def open_judge(config: Config) -> Judge | None:
    """None unless the user has set one up."""
    return judge_for(config.judge, config.folders) if config.judge else None
