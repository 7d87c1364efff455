"""Baselines: the verdicts that an earlier run recorded, and the file that holds them."""
