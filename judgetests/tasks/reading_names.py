"""The names of the readings that have a meaning of their own."""

ANCHOR = "anchor"
FLIP = "position_flip"
SWAP = "option_swap"
RERUN = "rerun"
"""The anchor's requests once more. How far that moves a verdict is the judge's noise floor."""
SEEDS_AT = "seeds_at_"
