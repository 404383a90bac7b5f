"""A first recipe for files that pybridge has not seen, for the user to check."""

import re
from collections import defaultdict
from pathlib import Path
from typing import Any, get_args

import pandas as pd

from pybridge.archive import Column, Dataset, Reading, Upload, read_files
from pybridge.archive.column import plain
from pybridge.archive.origin import name_of
from pybridge.errors import InputError
from pybridge.panels.codes import plain_statuses
from pybridge.panels.loading import recognise
from pybridge.panels.recipe import CATEGORIES, Concept, keys_for_responded
from pybridge.panels.vocabulary import BACKGROUND, NAMED_LIKE_STATUS, meaning

_ID = r"^(p|person|pers|resp|case|first)?_?(id|nr)(_g)?$|id$|(person|panelist|case|respondent) id|personennummer"
_WAVE = r"^(wave|welle|s?year|jahr|survey_?year|round|week|month|period|time|date|datum)$|^(survey )?(wave|year)\b"
_FLAG_CONCEPTS = {"female": "sex", "married": "marital_status", "working": "employment", "employed": "employment"}


def draft_recipe(
    location: Path | Upload, reading: Reading, id: str | None, wave: str | None, responded: str | None
) -> dict[str, Any]:
    """A recipe's keys, guessed from names and labels. Codes whose meaning is not plain are left out."""
    files = read_files(location, reading)
    if not id and (known := recognise([data.name for data in files])):
        return {"based_on": known}
    data = files[0]
    given = keys_for_responded(responded) if responded else {}
    series = _series(data)
    if "layout" not in given:
        wave = wave or next(iter(_candidates(data, _WAVE)), None)
    recipe: dict[str, Any] = {"name": Path(name_of(location)).stem, "id": id or _person_column(data, wave)}
    if wave:
        recipe |= {"layout": "long", "wave": wave}
    else:
        recipe["layout"] = "files" if len(files) > 1 else "wide"
    recipe |= given
    if recipe["layout"] != "wide":
        series = {}
    if status := _status(files, series, given.get("status", {}), recipe["layout"] == "wide"):
        recipe["status"] = status
    elif recipe["layout"] == "wide":
        raise InputError(
            f"{data.name} has no column that looks like a wave, and no status column for each wave. Name the wave "
            'column with --wave, or the status columns of a wide file with --responded "resp_{wave}".'
        )
    demographics = {concept: _demographic(data, concept, series) for concept in get_args(Concept)}
    return recipe | {"demographics": {concept: mapping for concept, mapping in demographics.items() if mapping}}


def _candidates(data: Dataset, pattern: str) -> list[str]:
    by_name = [name for name in data.names if re.search(pattern, name, re.IGNORECASE)]
    by_label = [name for name in data.names if re.search(pattern, data.variable(name).label, re.IGNORECASE)]
    return list(dict.fromkeys(by_name + by_label))


def _series(data: Dataset) -> dict[str, list[str]]:
    """A name with {wave} in it -> the columns that differ only by a number there."""
    series = defaultdict(list)
    for name in data.names:
        series[re.sub(r"\d+(?=\D*$)", "{wave}", name)].append(name)
    return {template: names for template, names in series.items() if len(names) > 1}


def _stem(template: str) -> str:
    """age, of age_{wave} or w{wave}_age."""
    return re.sub(r"((^|[_.])(w|wave|welle|t)?)?\{wave\}[_.]?", "", template, flags=re.IGNORECASE)


def _person_column(data: Dataset, wave: str | None) -> str:
    """Among the columns named like ids, the one that tells rows of a wave apart and recurs most across waves."""
    columns = [column for column in data.load(_candidates(data, _ID)) if column.present.all()]
    waves = data.column(wave).values if wave else 0
    unique = [column for column in columns if not pd.DataFrame({"id": column.values, "wave": waves}).duplicated().any()]
    if not columns:
        raise InputError(f"No column of {data.name} looks like a person id. Name it with --id.")
    return min(unique or columns[:1], key=lambda column: len(column.levels)).name


def _status(files: list[Dataset], series: dict[str, list[str]], given: dict[str, Any], wide: bool) -> dict[str, Any]:
    """The table [status] for the column that the user gave, or else for the likeliest; empty if there is none."""
    if "responded" in given:
        return given
    named = [name for name in (series if wide else files[0].names) if NAMED_LIKE_STATUS.fullmatch(_stem(name))]
    for reference in [given["column"]] if given else named:
        names = series.get(reference, [reference])
        columns = [column for data in files for column in data.load(name for name in names if name in data)]
        codes = plain_statuses(columns)
        if given or codes["responded"] or _stem(reference).lower() != "status":  # it may be a marital status
            return {"column": reference, **codes}
    return {}


def _demographic(data: Dataset, concept: str, series: dict[str, list[str]]) -> dict[str, Any] | None:
    pattern = BACKGROUND[concept]
    templates = {names[0]: name for name, names in series.items() if re.search(pattern, _stem(name), re.IGNORECASE)}
    for column in data.load([*templates, *_candidates(data, pattern)][:5]):
        reference = templates.get(column.name, column.name)
        if concept in CATEGORIES:
            codes = _category_codes(concept, column, _stem(reference))
            if len(codes.keys() - {"other"}) > 1:
                return {"column": reference, "codes": codes}
        elif column.is_number and len(column.levels) and (column.kind == "numeric" or concept == "income"):
            return {"column": reference}
    return None


def _category_codes(concept: str, column: Column, name: str) -> dict[str, list[Any]]:
    """By their labels, or for a flag such as `female` by its name."""
    is_flag = column.levels.tolist() == [0, 1] and _FLAG_CONCEPTS.get(name.lower()) == concept
    by_flag = dict(enumerate(CATEGORIES[concept])) if is_flag else {}
    codes = defaultdict(list)
    for code in column.levels.tolist():
        codes[meaning(concept, column.variable.label_of(code)) or by_flag.get(code, "other")].append(plain(code))
    return dict(codes)
