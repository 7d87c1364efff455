"""A rule score for risee.yaml."""


def inverse_ttc(ttc: str) -> float:
    """The risk rises as the time to collision falls. That time is infinite where there would be no collision."""
    return 1 / float(ttc)
