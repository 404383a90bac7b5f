"""The readings of one table, long or wide."""

from pybridge.archive import Dataset
from pybridge.panels.finding.layout import Layout, UserKeys
from pybridge.panels.finding.long import diary_layouts, long_layouts
from pybridge.panels.finding.wide import wide_layouts


def table_layouts(data: Dataset, given: UserKeys) -> list[Layout]:
    """List the layouts, likeliest first.

    Households and their members look like people and waves, so a rival reading is kept.
    """
    if not data.rows:
        return []
    if given.layout == "wide":
        return wide_layouts(data, given) or wide_layouts(data, given, by_gaps=True)
    long = long_layouts(data, given)
    if given.layout or (long and long[0].rests_on_time):
        return long
    wide = wide_layouts(data, given)
    if wide and (wide[0].rests_on_time or (wide[0].is_certain and not long)):
        return wide
    if long:
        return [layout.in_doubt() for layout in (*wide, *long)] if wide else long
    if diary := diary_layouts(data, given):
        return [layout.in_doubt() for layout in (*diary, *wide)]
    return wide or wide_layouts(data, given, by_gaps=True)
