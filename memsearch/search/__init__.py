"""Answer a query from the index.

`question` reads the text, `matching` finds the rows that hold its words, `scoring` ranks the best of those, `folding`
joins what says the same, and `engine` runs these in turn.
"""
