"""Whether a judge is worse than its baseline, and how a baseline is updated."""
