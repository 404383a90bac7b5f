"""What makes a file a panel. These are the keys of a recipe that are needed most, and so have flags and fields."""

from pybridge.options import Options, Several, option


class PanelOptions(Options):
    """Each is an argument of `load_panel`."""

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
    covariates: Several[str] = option(
        [], "Covariates", "Predictors for every learner.", picks="column", flag="covariate"
    )
    paradata: Several[str] = option([], "Paradata", "Predictors for the recommended model alone.", picks="column")
    exit_after: int | None = option(None, "Exit rule", "People leave the panel after this many misses in a row.", gt=0)
