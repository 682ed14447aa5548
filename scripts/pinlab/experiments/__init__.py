"""What `gate`, `history` and `bisect` share: one experiment, run on several states of the code."""
