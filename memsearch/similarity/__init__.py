"""How alike two entries are, with no language model. This package measures; each pass sets its own thresholds.

    profiles = [profile(entry) for entry in entries]        # or text_profile(text, title)
    weights = Weights(profiles)
    for i, j in candidate_pairs(profiles, owners=None):     # linear in the number of entries
        evidence = compare(profiles[i], profiles[j], weights)
        reason = conflict(profiles[i], profiles[j])         # ask only about pairs that look alike

| module     | offers                                                                                      |
|------------|---------------------------------------------------------------------------------------------|
| profiles   | `profile`, `text_profile`: title, cause and action, as text and as terms; `Profile.short`   |
| weights    | `Weights`: how telling each term is in a collection, be it of two entries; `cosine`         |
| candidates | `candidate_pairs`, from an inverted index, optionally only across owners                    |
| evidence   | `compare`, giving `Evidence`; `whole_vector` for a cheap first test; `shared_words`         |
| conflicts  | `conflict`: why two entries cannot both be followed; `doubt`: why not to act alone on them  |
| statements | `wording`: equal only for the very same statement, the one safe test for a short entry      |
| sentences  | `sentences`; `additions`: which of them add something to a text; `says_all_of`              |
| terms      | `terms`, `identifiers`, `numbers`                                                           |
| worth      | `is_fit`, `is_junk`, `gives_advice`: whether an entry is a lesson, and so worth comparing   |
"""
