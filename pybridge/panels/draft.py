"""A first recipe for files that pybridge has not seen, for the user to check."""

import re
from collections import defaultdict
from pathlib import Path
from typing import Any

import pandas as pd

from pybridge.archive import Column, Dataset, Reading, Upload, read_files
from pybridge.archive.column import distinct, plain
from pybridge.archive.origin import name_of
from pybridge.errors import InputError
from pybridge.panels.loading import recognise
from pybridge.panels.recipe import CATEGORIES
from pybridge.panels.vocabulary import meaning

_ID = r"^(p|person|pers|resp|case|first)?_?(id|nr)(_g)?$|id$|(person|panelist|case|respondent) id|personennummer"
_WAVE = r"^(wave|welle|s?year|jahr|survey_?year|round|week|month|period|time|date|datum)$|^(survey )?(wave|year)\b"
_STATUS = r"^(responded|response|resp|participat\w*|teilnahme|disposition|status|took_part)$"
_WAVE_SUFFIX = re.compile(r"(.*\D)(\d+)")
_CONCEPTS = {
    "age": r"^(age|alter)\b",
    "sex": r"^(sex|gender|geschlecht|female)\b|respondents? sex",
    "education": r"^(educ\w*|degree|bildung|schulabschluss)\b",
    "marital_status": r"^(marital|married|familienstand)",
    "household_size": r"^(hh_?size|hompop|household size|haushaltsgr)",
    "employment": r"^(employ\w*|wrkstat|working|erwerbs\w*)\b",
    "income": r"^(\w*income\w*|\w*einkommen|hhninc|realinc)\b",
}
_FLAG_MEANS = {"female": "female", "married": "married", "working": "employed", "employed": "employed"}


def draft_recipe(
    location: Path | Upload, reading: Reading, id: str | None, wave: str | None, responded: str | None
) -> dict[str, Any]:
    """A recipe's keys, guessed from names and labels. Codes whose meaning is not plain are left out."""
    files = read_files(location, reading)
    if not id and (known := recognise([data.name for data in files])):
        return {"based_on": known}
    data = files[0]
    stems = _repeated_stems(data)
    wave = wave or next(iter(_candidates(data, _WAVE)), None)
    recipe: dict[str, Any] = {"name": Path(name_of(location)).stem, "id": id or _person_column(data, wave)}
    if wave:
        recipe |= {"layout": "long", "wave": wave}
    elif len(files) > 1:
        recipe["layout"] = "files"
    elif not (stem := next((stem for stem in stems if re.match(_STATUS, re.sub(r"[_.]w?$", "", stem), re.I)), None)):
        raise InputError(
            f"{data.name} has no column that looks like a wave, and no status column for each wave. Name the wave "
            'column with --wave, or write a recipe with layout = "wide" and a status column such as "resp_{wave}".'
        )
    else:
        recipe |= {"layout": "wide", "status": _status(stem + "{wave}", data.load(stems[stem]))}
    if "status" not in recipe and (
        names := [data.find(responded)] if responded else _candidates(data, _STATUS, labels=False)
    ):
        recipe["status"] = _status(names[0], [part.column(names[0]) for part in files if names[0] in part])
    demographics = {
        concept: _demographic(data, concept, stems if recipe["layout"] == "wide" else {}) for concept in _CONCEPTS
    }
    return recipe | {"demographics": {concept: mapping for concept, mapping in demographics.items() if mapping}}


def _candidates(data: Dataset, pattern: str, labels: bool = True) -> list[str]:
    by_name = [name for name in data.names if re.search(pattern, name, re.IGNORECASE)]
    by_label = [name for name in data.names if labels and re.search(pattern, data.variable(name).label, re.IGNORECASE)]
    return list(dict.fromkeys(by_name + by_label))


def _repeated_stems(data: Dataset) -> dict[str, list[str]]:
    stems = defaultdict(list)
    for parts in filter(None, map(_WAVE_SUFFIX.fullmatch, data.names)):
        stems[parts[1]].append(parts[0])
    return {stem: names for stem, names in stems.items() if len(names) > 1}


def _person_column(data: Dataset, wave: str | None) -> str:
    """Among the columns named like ids, the one that tells rows of a wave apart and recurs most across waves."""
    columns = [column for column in data.load(_candidates(data, _ID)) if column.present.all()]
    waves = data.column(wave).values if wave else 0
    unique = [c for c in columns if not pd.DataFrame({"id": c.values, "wave": waves}).duplicated().any()]
    if not columns:
        raise InputError(f"No column of {data.name} looks like a person id. Name it with --id.")
    return min(unique or columns[:1], key=lambda column: len(column.levels)).name


def _status(reference: str, columns: list[Column]) -> dict[str, Any]:
    labels = {plain(code): column.variable.label_of(code) for column in columns for code in distinct(column.raw)}
    groups: dict[str, list[Any]] = {"responded": [], "not_responded": []}
    for code, label in labels.items():
        flag = {1: "responded", 0: "not_responded"}[code] if labels.keys() <= {0, 1} else None
        if group := meaning("status", label) or flag:
            groups.setdefault(group, []).append(code)
    return {"column": reference, **groups}


def _demographic(data: Dataset, concept: str, stems: dict[str, list[str]]) -> dict[str, Any] | None:
    by_stem = {
        names[0]: stem
        for stem, names in stems.items()
        if re.search(_CONCEPTS[concept], re.sub(r"[_.]w?$", "", stem), re.I)
    }
    for column in data.load([*by_stem, *_candidates(data, _CONCEPTS[concept])][:5]):
        reference = by_stem[column.name] + "{wave}" if column.name in by_stem else column.name
        if concept not in CATEGORIES:
            if column.is_number and len(column.levels) and (column.kind == "numeric" or concept == "income"):
                return {"column": reference}
            continue
        codes: dict[str, list[Any]] = defaultdict(list)
        yes = _FLAG_MEANS.get(column.name.lower()) if column.levels.tolist() == [0, 1] else None
        for code in column.levels.tolist():
            flag = yes if code else next(iter(CATEGORIES[concept]))
            codes[meaning(concept, column.variable.label_of(code)) or (yes and flag) or "other"].append(plain(code))
        if len(codes.keys() - {"other"}) > 1:
            return {"column": reference, "codes": dict(codes)}
    return None
