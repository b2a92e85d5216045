"""distill: which lessons of different projects meet, and how one becomes global memory or a skill."""
