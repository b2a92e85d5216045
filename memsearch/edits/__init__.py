"""The only code that writes users' memory files. Planners fill a `Draft`; `apply` journals its plan and writes it.

    with writer_lock(folders):                      # optional: holds read, decide and write together
        draft = Draft("dream")
        if group_id not in declined(folders):       # what the user undid or rejected is not done again
            step = draft.step(group_id, "one lesson, reworded")     # all of a step happens, or none of it
            step.replace(document, survivor, merged_text)
            step.archive(source, document, absorbed, into=Address(source.path, survivor))
        step = draft.step("add", "a new lesson")
        step.append(path, "- Vendor the fonts", header="# Lessons", split="auto", store=store)
        plan = draft.plan()         # plan.steps will be done, plan.refused will not; cli.diffs.print_plan previews it
        outcome = apply(folders, plan)              # outcome.run, .skipped (the refused too), .warnings
        outcome.raise_if_skipped()                  # for a command that does one thing

Entries and line numbers are always those of the document as it was read. `draft.StepDraft` lists the operations, and
`draft.read(path)` parses a file that the planner does not hold yet. Two steps may not edit the same line.
`purge(folders, plan, texts)` is `apply` for text that must leave the journal too.
"""

from memsearch.edits.applying import apply, run, run_whole, writer_lock
from memsearch.edits.decisions import allow, decline, declined
from memsearch.edits.draft import Draft, StepDraft
from memsearch.edits.plan import AUTOMATIC_CHECKPOINT, Outcome, Plan, Skip, Step
from memsearch.edits.purging import purge
from memsearch.parsing.archive import Address

__all__ = [
    "AUTOMATIC_CHECKPOINT",
    "Address",
    "Draft",
    "Outcome",
    "Plan",
    "Skip",
    "Step",
    "StepDraft",
    "allow",
    "apply",
    "decline",
    "declined",
    "purge",
    "run",
    "run_whole",
    "writer_lock",
]
