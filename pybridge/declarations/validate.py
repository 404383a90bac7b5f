"""The check against R's hdm. It takes the effects' options, and so has no table of its own in a study."""

from dataclasses import replace

from pybridge.declarations import effects

CHECK = replace(
    effects.ANALYSIS,
    function="validate",
    title="Check against R",
    summary='Hand one design matrix to R\'s hdm and to our method "hdm", and compare the two term by term.',
    module="pybridge.r.validation",
    result="Validation",
    returns="The table has hdm's estimates beside ours, and `passed` says whether they agree. It needs R and hdm.",
)
