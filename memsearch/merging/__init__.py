"""A git merge driver that merges memory files entry by entry, and its set-up."""
