"""The options of the effects that apply to a panel, and those that say what a paper shows beside the estimates."""

from typing import Literal

from pybridge.options import Code, Key, Options, Several, option

_WAVES, _PAPER = "Over the waves", "For a paper"


class Specification(Options):
    """What differs from the main model. Each key means what it does among the effects' own options."""

    outcome: str | None = None
    treatments: Several[str] | None = None
    interactions: Several[str] | None = None
    where: dict[str, Several[Code]] | None = None
    controls: Several[str] | None = None
    exclude: Several[str] | None = None
    keep: Several[str] | None = None
    weights: str | None = None
    cluster: str | None = None
    method: str | None = None
    at_wave: Key | None = None
    from_wave: Key | None = None
    to_wave: Key | None = None
    misses: int | None = None
    controls_at: str | None = None


class HazardOptions(Options):
    at_wave: Key | None = option(
        None,
        "One wave",
        "In a panel, follow only this wave's people to the next wave. By default all waves are pooled.",
        picks="wave",
        section=_WAVES,
    )
    from_wave: Key | None = option(
        None, "First wave", "The first wave whose people are followed to the next.", picks="wave", section=_WAVES
    )
    to_wave: Key | None = option(
        None, "Last wave", "The last wave whose people are followed to the next.", picks="wave", section=_WAVES
    )
    misses: int | None = option(
        None,
        "Misses in a row",
        "For the outcome attrition, the misses in a row that count as leaving. By default, never answering again.",
        section=_WAVES,
        ge=1,
    )
    controls_at: Literal["treatment", "joining", "latest"] = option(
        "treatment",
        "When controls are measured",
        "In a panel or long file, take the default controls as known when the treatment was measured, on joining, "
        "or at the last wave before the outcome.",
        section=_WAVES,
        advanced=True,
    )

    by: Several[str] = option(
        [],
        "Subgroups",
        "Estimate the effects within each category of these columns too, and test whether they differ. "
        "Several are crossed.",
        picks="column",
        section=_PAPER,
    )
    beside: Several[str] = option(
        [], "Further outcomes", "Further outcomes to show side by side, such as attrition.", section=_PAPER
    )
    specifications: dict[str, Specification] = option(
        {},
        "Further models",
        "Further models to show side by side: each one's heading, and the options in which it differs.",
        section=_PAPER,
        advanced=True,
    )
    benchmark: Several[str] = option(
        [],
        "Benchmark for confounding",
        "Bound the effects under an unobserved confounder as strong as these controls together. By default, as strong "
        "as each term's strongest control.",
        picks="column",
        section=_PAPER,
        advanced=True,
    )
    benchmark_times: float = option(
        1.0,
        "Times as strong",
        "How many times as strong as the benchmark the unobserved confounder is taken to be.",
        section=_PAPER,
        advanced=True,
        gt=0,
        le=100,
    )
