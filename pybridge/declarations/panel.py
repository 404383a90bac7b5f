"""What makes a file a panel. These are the keys of a recipe that are needed most, and so have flags and fields."""

from pybridge.options import Options, Several, option


class PanelOptions(Options):
    """The most needed arguments of `load_panel`."""

    id: str | None = option(None, "Person id", "The column that identifies a person.", picks="column")
    wave: str | None = option(None, "Wave", "The wave column of a long file.", picks="column")
    responded: str | None = option(
        None,
        "Who responded",
        'A column of 1 and 0 or yes and no; "code=11,12" for other codes; "resp_{wave}" in a wide file.',
        picks="column",
    )
    recipe: str | None = option(None, "Built-in recipe", "One of gesis, gip, soep, mcs and freda.")
    weight: str | None = option(None, "Design weight", "The design weight.", picks="column")
    household: str | None = option(None, "Household", "The column that identifies a household.", picks="column")
    cluster: str | None = option(None, "Cluster", "The column with the primary sampling unit.", picks="column")
    strata: str | None = option(None, "Strata", "The column with the sampling stratum.", picks="column")
    covariates: Several[str] = option(
        [], "Covariates", "Predictors for every learner.", picks="column", flag="covariate"
    )
    paradata: Several[str] = option([], "Paradata", "Predictors for the recommended model alone.", picks="column")
    exit_after: int | None = option(None, "Exit rule", "People leave the panel after this many misses in a row.", gt=0)
    rotation: int | None = option(
        None, "Rotation", "How many waves a rotating panel keeps a person, or 0. By default the answers tell.", ge=0
    )
    open_wave: bool = option(False, "Last wave is open", "The last wave is still in the field, and is no outcome.")
    interview_date: str | None = option(
        None, "Interview date", "The column with the day on which a person answered.", picks="column"
    )
    days_late: str | None = option(
        None, "Days late", "The column with the days from a wave's start to the answer.", picks="column"
    )
