"""The only code that judges two entries. `candidates` finds the pairs, and `compare` gives a verdict on one."""

from memsearch.compare.contradiction import name_different_cases
from memsearch.compare.verdicts import ADD, MERGE, PROMOTE, RETAIN, Policy, Verdict, compare

__all__ = ["ADD", "MERGE", "PROMOTE", "RETAIN", "Policy", "Verdict", "compare", "name_different_cases"]
