"""The options of the effects that apply to a panel."""

from pybridge.options import Key, Options, option


class HazardOptions(Options):
    at_wave: Key | None = option(
        None, "One wave", "In a panel, take what was known at this wave, and dropout at the next.", picks="wave"
    )
