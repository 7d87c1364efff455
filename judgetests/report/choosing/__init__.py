"""Ranks judges and names the one to ship, for `judgetests compare` and for the report."""
