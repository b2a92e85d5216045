"""dream and distill, on one engine. A model points at passages, and memsearch edits.

entries  ->  sheets  ->  operations (from rules, a judge, an agent or a person)  ->  checks  ->  plan, journal, undo
"""
