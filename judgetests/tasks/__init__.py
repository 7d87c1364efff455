"""What differs between kinds of verdict. Every pytest run imports this, so it imports nothing."""

BUILT_IN_NAMES = ("score", "pairwise", "classify")
