"""The checks, which decide whether a change may merge."""
