"""The parts of `judgetests init`. Start at draft.py."""
