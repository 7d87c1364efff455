"""How much better a judge does with an item's own images than with another's."""

import numpy as np

from judgetests.stats.statistic import Mask, Statistic, mean
from judgetests.tasks.metric import SIGNED, needs_labels, reported
from judgetests.tasks.observations import Observations
from judgetests.tasks.reading_names import ANCHOR, BLANK_IMAGES, OTHER_IMAGES


def is_right(seen: Observations, reading: str) -> Mask:
    return np.asarray(~seen.task.is_wrong(seen, seen.readings[reading])[:, 0])


def control_in(seen: Observations) -> str:
    """The reading that stands against the anchor."""
    return OTHER_IMAGES if OTHER_IMAGES in seen.readings else BLANK_IMAGES


def image_gain(seen: Observations) -> Statistic:
    """The mean over items of 1, 0 or -1, so that its interval is a paired one."""
    return mean(is_right(seen, ANCHOR).astype(float) - is_right(seen, control_in(seen)), bounds=SIGNED)


IMAGE_GAIN = reported(
    "image_gain",
    image_gain,
    bounds=SIGNED,
    needs=(OTHER_IMAGES,),
    also_under=(BLANK_IMAGES,),
    requires=needs_labels,
    # An invalid reply on the wrong images raises the gain, so a limit must also hold had it been right.
    stand_ins=lambda seen: [seen.filled(**{control_in(seen): seen.gold})],
)
