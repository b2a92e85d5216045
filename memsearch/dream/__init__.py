"""Decide what `dream` and `review` do to memory. Nothing here writes a memory file: `steps` fills a draft for `edits`.

| module    | job                                                                          |
|-----------|------------------------------------------------------------------------------|
| reach     | the stores that dream compares within, and what it may edit in them          |
| memos     | an entry during a pass, with its topic and what it has absorbed              |
| verdicts  | merge, review or conflict for one pair; all the thresholds                   |
| grouping  | from pairs to merges, in rounds, and to groups for review                    |
| composing | the text of a merged entry; `fusing` makes one sentence of two               |
| links     | the index lines, links and imports that name a fact file                     |
| capping   | the limit of 50 entries in the agent memory template                         |
| retaining | decisions and findings that recur in session files; `copying` writes them    |
| findings  | all of that for one store, as groups with ids and reasons                    |
| steps     | merges, as edits; `answers` makes a merge of an item that a person accepted  |
| records   | what dream keeps in the state folder                                         |
"""
