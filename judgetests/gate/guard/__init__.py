"""Keeps a change from weakening its own gate, unless a reason is recorded."""
