"""Errors, wording, hashing, and reading and writing files."""
