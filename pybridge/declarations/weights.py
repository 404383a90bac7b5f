"""Attrition weights."""

from collections.abc import Mapping
from typing import Any

from pydantic import PositiveFloat, model_validator

from pybridge.declarations.analysis import Analysis, Question
from pybridge.errors import InputError
from pybridge.options import Key, Options, Several, option


def groups_option() -> Any:
    return option(
        [],
        "Weight within",
        "Make the weights within groups such as arms, regions or cohort, so that each one's respondents stand for it.",
        picks="column",
        section="Adjustment",
    )


class AdjustmentOptions(Options):
    """How weights are made, in every analysis that makes them."""

    predictors: Several[str] = option(
        [],
        "Predictors",
        "The variables that the weights may adjust for. By default all usable columns, or the recipe's covariates.",
        picks="column",
        flag="predictor",
        section="Adjustment",
    )
    key_variables: Several[str] = option(
        [],
        "Key variables",
        "What the survey is about. They, the demographics and whatever predicts any of these are adjusted for.",
        picks="column",
        flag="key",
        section="Adjustment",
    )
    checked_variables: Several[str] = option(
        [],
        "Checked variables",
        "What the study checks for bias. These are key variables too, unless they tell who takes part later.",
        picks="column",
        flag="checked",
        advanced=True,
    )
    trim: float | None = option(
        None,
        "Cap",
        "Cap each adjustment at this multiple of its cohort's median, even after raking. By default the cap of least "
        "estimated error.",
        section="Adjustment",
        ge=1,
    )
    totals: dict[str, dict[Key, PositiveFloat]] = option(
        {},
        "Totals",
        "Known totals or shares to rake to, for each label, code or range of a variable. Cross variables, and their "
        "categories, with a star between them.",
        picks="column",
        flag="total",
        section="Raking",
    )
    totals_file: str | None = option(
        None,
        "File of totals",
        "A table with the columns variable, category, and total, share or percent; and wave, if they differ by wave.",
        picks="file",
        accepts="pd.DataFrame",
        section="Raking",
    )
    previous: str | None = option(
        None,
        "Published weights",
        "The weights of earlier waves, as a saved file or folder. They stay as they are, and only new waves are made.",
        picks="file",
        accepts="pd.DataFrame | Result",
        section="Adjustment",
    )
    replicates: int = option(
        0, "Replicates", "How many bootstrap replicate weights to add.", section="Standard errors", ge=0, le=2000
    )
    cluster: str | None = option(
        None,
        "Clusters",
        "The sampling unit of the replicates. By default the recipe's cluster or household.",
        picks="column",
        section="Standard errors",
    )
    strata: str | None = option(
        None,
        "Strata",
        "The sampling strata, within which the replicates are drawn. By default the recipe's, or else the cohorts.",
        picks="column",
        section="Standard errors",
    )
    seed: int = option(0, "Seed", "The seed for everything random.", advanced=True, ge=0)


class WeightOptions(AdjustmentOptions):
    wave: Key | None = option(
        None, "Wave", "The wave to weight, or all. By default the last.", picks="wave", flag="at-wave"
    )
    since: Key | None = option(None, "Since", "Weight those who answered every wave from this one on.", picks="wave")
    by: Several[str] = groups_option()

    @model_validator(mode="before")
    @classmethod
    def _without_folds(cls, values: Any) -> Any:
        """Drop `folds`, which studies up to version 0.3.0 hold and which never changed the weights."""
        return {key: value for key, value in values.items() if key != "folds"} if isinstance(values, dict) else values


#: The options that define a study's one set of weights, beside the groups.
SHARED = tuple(name for name in AdjustmentOptions.model_fields if name not in ("replicates", "checked_variables"))
#: The tables of a study that hand out those weights, each with its name for the groups.
_GROUPS_KEY = {"weights": "by", "bias": "weights_by", "release": "weights_by"}


def with_shared_weights(analyses: Mapping[str, Options]) -> dict[str, Options]:
    """Give every table the weights' options that any of them sets, and the variables that any of them checks."""
    tables = {name: analyses[name].given() for name in _GROUPS_KEY if name in analyses}
    if len(tables) < 2:
        return dict(analyses)
    shared: dict[str, Any] = {}
    set_in: dict[str, str] = {}
    for name, table in tables.items():
        own = {key: table[key] for key in SHARED if key in table and key not in ("key_variables", "totals")}
        own |= {f"totals.{variable}": amounts for variable, amounts in table.get("totals", {}).items()}
        own |= {"by": table[_GROUPS_KEY[name]]} if _GROUPS_KEY[name] in table else {}
        for key, value in own.items():
            if shared.setdefault(key, value) != value:
                raise InputError(
                    f"[{set_in[key]}] and [{name}] differ in {key}, but a study has one set of weights. Give it once, "
                    "or make two studies.",
                    option=f"weights.{key.partition('.')[0]}",
                )
            set_in.setdefault(key, name)
    groups = shared.pop("by", [])
    totals = {key.removeprefix("totals."): shared.pop(key) for key in list(shared) if key.startswith("totals.")}

    def united(*keys: str) -> list[str]:
        return list(dict.fromkeys(name for table in tables.values() for key in keys for name in table.get(key, [])))

    shared |= {"totals": totals, "key_variables": united("key_variables")}
    shared["checked_variables"] = united("checked_variables", "variables")
    return dict(analyses) | {name: analyses[name].but(**shared, **{_GROUPS_KEY[name]: groups}) for name in tables}


ANALYSIS = Analysis(
    name="weights",
    function="weights",
    r_function="attrition_weights",
    title="Weights",
    question=Question.RELEASE,
    summary="Make attrition weights for one wave or all, and show the balance before and after.",
    options=WeightOptions,
    result="Weights",
    returns="The table has a row for each respondent: id, weight, design_weight and any replicate weights. For all "
    "waves it has a row for each respondent and wave, with wave and longitudinal_weight as well. With households "
    "it also has cross_sectional_weight and household_weight.",
    example={"wave": "all", "replicates": 20},
)
