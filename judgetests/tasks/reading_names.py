"""The names of the readings that have a meaning of their own."""

ANCHOR = "anchor"
FLIP = "position_flip"
SWAP = "option_swap"
RERUN = "rerun"
"""The anchor's requests once more. How far that moves a verdict is the judge's noise floor."""
SEEDS_AT = "seeds_at_"
BLANK_IMAGES, OTHER_IMAGES = "blank_images", "other_images"
IMAGE_CONTROLS = (BLANK_IMAGES, OTHER_IMAGES)
"""Under these the verdict should change, so they say nothing of robustness or of an item's label."""
