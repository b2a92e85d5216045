"""Find what several projects learned separately, and plan its promotion to global memory.

| step                | modules                          | question                                           |
|---------------------|----------------------------------|----------------------------------------------------|
| count votes         | voters, copies, votes            | who learned what, on their own?                    |
| match               | agreement, opposition, grouping  | which votes are one lesson, and which contradict?  |
| decide              | lessons, shelf, keys, verdicts   | promote it, ask about it, or leave it?             |
| plan                | target, wording, promotion       | what is written, and where?                        |
| package             | procedures, skills               | which steps recur, and what skill do they make?    |
| remember and report | record, summary                  | what must the next run, and a pull request, know?  |
"""
