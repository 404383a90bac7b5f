"""The variables that the weights may adjust for: those named, or else those that the features allow."""

import hashlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import chain

from pybridge.declarations.weights import AdjustmentOptions
from pybridge.features import usable
from pybridge.features.decisions import Decision
from pybridge.features.named import each_named
from pybridge.features.usable import Named
from pybridge.panels import Panel
from pybridge.panels.grids import Measure
from pybridge.weighting.predictors import Auxiliary, Occasions

#: Where the predictors are listed, the balance is shown for at most this many other columns.
_MOST_BESIDE = 60


def candidates(
    panel: Panel, options: AdjustmentOptions, keys: Mapping[str, Measure], decisions: list[Decision]
) -> Iterator[Named]:
    """Give the named predictors, or else the key variables, the recipe's columns, and as a rule every usable one."""
    if options.predictors:
        measures = each_named(panel, options.predictors)
        return usable.screened(panel, measures, decisions, options.predictors, "weights.predictors")
    screened_keys = usable.screened(panel, keys.items(), decisions, options.key_variables, "weights.key_variables")
    listed = chain(usable.demographics(panel, decisions).items(), usable.listed(panel, decisions).items())
    # A date mostly says which wave it is, and what is first asked at the last wave precedes no dropout.
    last = max(len(panel.waves) - 1, 1)
    others = (
        (name, measure)
        for name, measure in usable.unlisted(panel, decisions)
        if not measure.is_date and (name not in panel.columns or panel.columns[name].first_wave < last)
    )
    return _once_each(chain(screened_keys, listed, others))


def variables_for_balance_only(
    panel: Panel, options: AdjustmentOptions, given: Mapping[str, Measure], seen: Collection[str]
) -> Iterator[Named]:
    """Give variables that were no candidates, whose balance shows what the weights do for those never seen."""
    if not options.predictors and usable.uses_whole_file(panel):
        return
    taken = {name.casefold() for name in seen}
    listed = dict(_once_each(chain(given.items(), panel.covariates.items(), panel.paradata.items())))
    columns = [panel.columns[name] for name in usable.describing_people(panel)]
    early = [
        column.name
        for column in columns
        if column.first_wave == 0 and column.demographic not in taken and column.name.casefold() not in taken
    ]
    some = usable.read_usable(panel, early[:: max(-(-len(early) // _MOST_BESIDE), 1)], [])
    unseen = (
        (name, measure) for name, measure in _once_each(chain(listed.items(), some)) if name.casefold() not in taken
    )
    yield from usable.screened(panel, unseen, [])


def as_auxiliaries(
    measures: Iterable[Named], occasions: Occasions, besides: Iterable[Auxiliary] = ()
) -> Iterator[Auxiliary]:
    """Code the measures that vary, and pass over exact copies of an earlier one or of one of `besides`."""
    seen = {hashlib.sha256(predictor.codes.tobytes()).digest() for predictor in besides}
    for name, measure in measures:
        if predictor := Auxiliary.of(name, measure, occasions):
            digest = hashlib.sha256(predictor.codes.tobytes()).digest()
            if digest not in seen:
                seen.add(digest)
                yield predictor


def _once_each(measures: Iterable[Named]) -> Iterator[Named]:
    """Keep the first under each name, whatever its case."""
    seen = set()
    for name, measure in measures:
        if name.casefold() not in seen:
            seen.add(name.casefold())
            yield name, measure
