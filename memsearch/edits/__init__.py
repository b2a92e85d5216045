"""The only code that writes users' memory files. Planners fill a `Draft`; `run` journals its plan and writes it.

    with writer_lock(folders):                      # holds read, decide and write together
        files = load_library(workspace).files
        draft = Draft("dream", files)               # the gate looks in these for words that a step did not declare
        step = draft.step(key, "said twice", quoting=[absorbed])     # all of a step happens, or none of it
        step.replace(survivor.document, survivor.entry, merged_text)
        step.archive(absorbed.source, absorbed.document, absorbed.entry)
        plan = draft.plan()                         # plan.steps will be done, and plan.refused will not
        outcome = run(folders, plan)                # or `run_whole`, for a command that does one thing

Entries and line numbers are always those of the document as it was read. `draft.StepDraft` lists the operations, and
`draft.read(path)` parses a file that the planner does not hold yet. Two steps may not edit the same line.
`purge(folders, plan, texts)` is `run` for text that must leave the journal too.
"""

from memsearch.edits.applying import run, run_whole, writer_lock
from memsearch.edits.draft import Draft, StepDraft
from memsearch.edits.plan import AUTOMATIC_CHECKPOINT, Outcome, Plan
from memsearch.edits.purging import purge

__all__ = ["AUTOMATIC_CHECKPOINT", "Draft", "Outcome", "Plan", "StepDraft", "purge", "run", "run_whole", "writer_lock"]
