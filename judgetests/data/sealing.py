"""Which of a dataset's items are sealed: judged and counted, but never shown."""

from collections.abc import Callable, Sequence

from judgetests.base.errors import DataError
from judgetests.base.hashing import digest
from judgetests.base.wording import short_path
from judgetests.data.layout import Layout
from judgetests.data.reshaping.selection import has_values
from judgetests.data.tables import ItemRow


def sealing_test(layout: Layout) -> Callable[[ItemRow, str], bool]:
    """Tells from a row and its cluster whether it is sealed. No other row matters, so adding items moves none."""
    sealed = layout.spec.sealed
    if isinstance(sealed, dict):
        wanted = {layout.source(name): values for name, values in sealed.items()}
        return lambda row, cluster: has_values(row.cells, wanted)
    return lambda row, cluster: sealed is not None and _place_of(cluster) < sealed


def _place_of(cluster: str) -> float:
    """From 0 to 1. The suite's seed has no part in it, or a new seed would deal the items again."""
    return int(digest("sealed", cluster)[:8], 16) / 16**8


def require_both_parts(layout: Layout, are_sealed: Sequence[bool], *, has_unlabelled_rows: bool) -> None:
    spec = layout.spec
    if spec.sealed is None or 0 < sum(are_sealed) < len(are_sealed):
        return
    advice = "Check its values" if isinstance(spec.sealed, dict) else "Change the share, or add clusters"
    if has_unlabelled_rows:
        advice = "Label more of its rows, as with: judgetests label SUITE FILE --sealed"
    raise DataError(
        f"{short_path(spec.path)}: 'sealed' takes {'all' if any(are_sealed) else 'none'} of its {len(are_sealed):,} "
        f"{'labelled ' if has_unlabelled_rows else ''}items, and both a sealed and an open part are needed. {advice}."
    )
