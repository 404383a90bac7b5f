"""Five simulated panels, each in the file layout of its namesake, so that the built-in recipes read them."""

from collections.abc import Callable
from datetime import date, timedelta
from typing import Any

import numpy as np
import pandas as pd
from dateutil.relativedelta import relativedelta

from pybridge.archive.writing import labelled_file
from pybridge.arrays import Array, Mask
from pybridge.examples.responses import People, Process, draw_misses, draw_people

_SEX = {1: "männlich", 2: "weiblich"}
_SCHOOL = ("Hauptschulabschluss", "Realschulabschluss", "Abitur")
#: A column's label, values and value labels.
_Column = tuple[str, Any, dict[int, str]]
_Table = dict[str, _Column]
_Files = dict[str, bytes]

_GESIS = Process(
    level=-3.4,
    lasting=1.2,
    drifting=0.8,
    after_a_miss=0.7,
    per_wave=-0.01,
    demographics=(-0.45, -0.25, -0.3),
    withdrawal=0.05,
)
_GIP = Process(
    level=-3.2,
    lasting=1.7,
    drifting=0.9,
    after_a_miss=0.9,
    per_wave=0.02,
    demographics=(-0.3, -0.3, -0.1),
    withdrawal=0.1,
    shared=0.4,
)
_SOEP = Process(
    level=-3.2,
    lasting=0.6,
    drifting=0.5,
    after_a_miss=2.2,
    per_wave=-0.04,
    demographics=(-0.1, -0.15, -0.35),
    withdrawal=0.2,
    shared=0.75,
)
_MCS = Process(
    level=-3.3,
    lasting=3.1,
    drifting=0.7,
    after_a_miss=0.8,
    per_wave=0.03,
    demographics=(-0.6, -0.2, -0.2),
    withdrawal=0.02,
)
_FREDA = Process(
    level=-0.6,
    lasting=0.3,
    drifting=0.3,
    after_a_miss=0.4,
    per_wave=-0.1,
    demographics=(0.1, -0.4, -0.1),
    withdrawal=0.05,
)


def panel_files(name: str, scale: float = 1.0, seed: int = 0) -> _Files:
    """A panel's data files and its recipe. `scale` multiplies the number of people."""
    write, count, ages, per_household = _PANELS[name]
    random = np.random.default_rng([seed, *name.encode()])
    recipe = f'# Simulated data in the layout of a real panel.\nformat = 1\nbased_on = "{name}"\npath = "."\n'
    people = draw_people(round(count * scale), ages, per_household, random)
    return write(people, random) | {f"{name}.toml": recipe.encode()}


def _file(name: str, table: _Table, rows: Mask | slice = slice(None)) -> _Files:
    frame = pd.DataFrame({column: values for column, (_, values, _) in table.items()})[rows]
    frame = frame.astype({column: "int32" for column in frame if frame[column].dtype.kind in "bi"})
    labels = {column: label for column, (label, _, _) in table.items()}
    codes = {column: values for column, (_, _, values) in table.items() if values}
    return {name: labelled_file(frame, name[-4:], "Simulated panel: no real person is in it", labels, codes)}


def _coded(label: str, positions: Array, codes: dict[int, str]) -> _Column:
    return label, np.array(list(codes))[positions.astype(int)], codes


def _school(label: str, education: Array, codes: tuple[int, int, int]) -> _Column:
    return _coded(label, education, dict(zip(codes, _SCHOOL, strict=True)))


def _with_gaps(column: _Column, code: int, reason: str, random: np.random.Generator) -> _Column:
    label, values, labels = column
    return label, np.where(random.random(len(values)) < 0.08, code, values), labels | {code: reason}


def _gesis(people: People, random: np.random.Generator) -> _Files:
    """Wide. The first two regular waves invite only those recruited so far; three misses in a row mean exit."""
    waves = ["a12", "aa", "ab", "ac", *(year + letter for year in "bcd" for letter in "abcdef")][:21]
    missed = draw_misses(people, len(waves), _GESIS, random)
    missed[:, 0] = False  # the welcome survey makes a member
    table: _Table = {
        "z000001a": ("Personen-ID", 10_000_000 + np.arange(len(people)), {}),
        "a11d054a": _coded("Geschlecht", people.female, _SEX),
        "a11d056b": ("Geburtsjahr", 2013 - people.age, {}),
        "a11d082b": _school("Höchster Schulabschluss", people.education, (3, 4, 8)),
        "a11d079b": _coded("Familienstand", people.married, {1: "ledig", 2: "verheiratet, zusammenlebend"}),
        "a11d093b": ("Haushaltsgröße", people.household_size, {5: "5 und mehr"}),
        "a11d089c": _coded("Erwerbssituation", people.employed, {12: "nicht erwerbstätig", 1: "Vollzeit"}),
        "a11d096b": _with_gaps(
            ("Persönliches Einkommen", np.minimum(people.income // 250 + 1, 15), {}), -99, "Item nonresponse", random
        ),
    }
    meanings = {11: "Complete", 12: "Partial", 319: "Nothing ever returned", -11: "Not invited", -22: "Not in panel"}
    recruited, run = random.random(len(people)), np.zeros(len(people))
    for place, wave in enumerate(waves):
        code = np.where(missed[:, place], 319, np.where(random.random(len(people)) < 0.02, 12, 11))
        code[recruited > {"aa": 0.3, "ab": 0.7}.get(wave, 1)] = -11
        code[run >= 3] = -22
        run = np.where(np.isin(code, (11, 12)), 0, run + (code == 319))
        start = date(2013, 6, 19) + relativedelta(months=2 * place)
        stem = wave + ("a" if wave == "a12" else "za")
        table[f"{stem}006a"] = ("AAPOR-Wellencode", code, meanings)
        for number, label, day in ((4, "Feldstart", start), (5, "Feldende", start + timedelta(days=55))):
            table[f"{stem}00{number}a"] = (label, np.where(code == -22, "-22", day.isoformat()), {})
    return _file("ZA5665_simulated.sav", table)


def _gip(people: People, random: np.random.Generator) -> _Files:
    """One file a wave with a row for each participant. Those who leave just stop appearing."""
    missed = draw_misses(people, 21, _GIP, random)
    missed[:, 0] = False
    files: _Files = {}
    for place, absent in enumerate(missed.T):
        start = date(2012, 9, 1) + relativedelta(months=2 * place)
        days = [start + timedelta(days=int(day)) for day in random.integers(0, 30, len(people))]
        suffix = f"_{12 + place // 6}"
        table: _Table = {
            "id_g": ("Personen-ID", 20_000_000 + np.arange(len(people)), {}),
            "hhid_g": ("Haushalts-ID", 200_000 + people.household, {}),
            "dDatum": ("Datum des Interviews", days, {}),
            "gender" + suffix: _coded("Geschlecht", people.female, _SEX),
            "year_of_birth_cat": ("Geburtsjahr, kategorisiert", np.clip((2012 - people.age - 1930) // 5, 1, 14), {}),
            "educ_school" + suffix: _school("Schulabschluss", people.education, (3, 4, 6)),
            "marital_status" + suffix: _coded("Familienstand", people.married, {5: "ledig", 1: "verheiratet"}),
            "number_hh_members" + suffix: ("Haushaltsgröße", people.household_size, {}),
            "occupation" + suffix: _coded("Erwerbstätigkeit", people.employed, {14: "Rentner/in", 1: "Vollzeit"}),
        }
        if not place:
            table["AA01056"] = _with_gaps(
                ("Haushaltseinkommen", np.minimum(people.income // 300 + 1, 15), {}), -90, "item nonresponse", random
            )
        files |= _file(f"GIP_W{place + 1:02}_simulated.dta", table, ~absent)
    return files


def _netto(people: People, waves: int, random: np.random.Generator) -> Array:
    """SOEP's status codes, and 0 for no row. Two misses in a row, or death, end membership."""
    missed = draw_misses(people, waves, _SOEP, random)
    missed[:, 0] = False
    netto, active = np.zeros(missed.shape, dtype=int), np.ones(len(people), dtype=bool)
    for place in range(waves):
        dies = (random.random(len(people)) < np.exp((people.age + place - 108) / 10)) & (place > 0)
        dropped = missed[:, max(place - 2, 0) : place].sum(axis=1) == 2
        netto[:, place] = active * np.select([dies, dropped, missed[:, place]], [99, 90, 30], 10)
        active &= ~(dies | dropped)
    return netto


def _soep(people: People, random: np.random.Generator) -> _Files:
    """Long files to join. Households respond together."""
    years = np.arange(1984, 2005)
    netto = _netto(people, len(years), random)
    person, wave = np.nonzero(netto)
    status = {10: "[10] Interview", 30: "[30] ohne Personeninterview", 90: "[90] Ausfall", 99: "[99] verstorben"}
    keys: _Table = {"pid": ("Personennummer", 101 + person, {}), "syear": ("Erhebungsjahr", years[wave], {})}
    employed = people.employed[person] & (people.age[person] + wave < 65)
    tracking: _Table = {
        "hid": ("Haushaltsnummer", 1 + people.household[person], {}),
        "netto": ("Befragungsstatus", netto[person, wave], status),
        "sex": _coded("Geschlecht", people.female[person], _SEX),
        "gebjahr": ("Geburtsjahr", 1984 - people.age[person], {}),
    }
    pay = np.where(employed, np.round(people.income[person] * 1.02**wave), -2)
    generated: _Table = {
        "pgpsbil": _school("Schulabschluss", people.education[person], (1, 2, 4)),
        "pgfamstd": _coded("Familienstand", people.married[person], {3: "[3] ledig", 1: "[1] verheiratet"}),
        "pgemplst": _coded("Erwerbsstatus", employed, {5: "[5] nicht erwerbstätig", 1: "[1] voll erwerbstätig"}),
        "pglabnet": _with_gaps(
            ("Nettoerwerbseinkommen", pay, {-2: "[-2] trifft nicht zu"}), -1, "[-1] keine Angabe", random
        ),
    }
    interviewed = netto[person, wave] == 10
    size: _Table = {"d11106": ("Personen im Haushalt", people.household_size[person], {})}
    return (
        _file("ppathl.dta", keys | tracking)
        | _file("pgen.dta", keys | generated, interviewed)
        | _file("pequiv.dta", keys | size, interviewed)
    )


def _mcs(people: People, random: np.random.Generator) -> _Files:
    """Long and weekly, with no recruitment wave. The real names are unknown: these are made up, and found by label."""
    missed = draw_misses(people, 16, _MCS, random)
    person, week = np.nonzero(~missed)
    table: _Table = {
        "sim_person": ("Personen-ID", 30_000_000 + person, {}),
        "sim_week": ("Befragungswoche", week + 1, {}),
        "sim_age": ("Alter", people.age[person], {}),
        "sim_sex": _coded("Geschlecht", people.female[person], _SEX),
        "sim_school": _school("Höchster Schulabschluss", people.education[person], (1, 2, 3)),
        "sim_marital": _coded("Familienstand", people.married[person], {2: "ledig", 1: "verheiratet, zusammenlebend"}),
        "sim_size": ("Haushaltsgröße", people.household_size[person], {}),
    }
    return _file("ZA7745_simulated.sav", table)


def _freda(people: People, random: np.random.Generator) -> _Files:
    """Three sub-waves, with heavy losses that little predicts."""
    missed = draw_misses(people, 3, _FREDA, random)
    missed[:, 0] = False
    table: _Table = {
        "id": ("Personen-ID", 40_000_000 + np.arange(len(people)), {}),
        "sex": _coded("Geschlecht", people.female, _SEX),
        "age": ("Alter", people.age, {}),
        "isced11": _coded(
            "Bildung, ISCED 2011", people.education, {2: "Sekundarstufe I", 3: "Sekundarstufe II", 6: "Bachelor"}
        ),
        "relstat": _coded("Beziehungsstatus", people.married, {1: "ledig, ohne Partner", 4: "verheiratet"}),
        "sd55": _coded("Tätigkeit", people.employed, {5: "arbeitslos", 2: "angestellt"}),
        "hhincnet": _with_gaps(("Haushaltsnettoeinkommen", people.income, {}), -2, "keine Angabe", random),
    }
    return {
        name: content
        for place in range(3)
        for name, content in _file(f"FREDAanchor{place + 1}.dta", table, ~missed[:, place]).items()
    }


#: Name -> writer, people, their ages, and members a household.
_PANELS: dict[str, tuple[Callable[[People, np.random.Generator], _Files], int, tuple[int, int], float]] = {
    "gesis": (_gesis, 5_000, (18, 70), 1),
    "gip": (_gip, 1_500, (16, 75), 1.4),
    "soep": (_soep, 15_000, (17, 80), 2),
    "mcs": (_mcs, 4_400, (18, 80), 1),
    "freda": (_freda, 38_000, (18, 49), 1),
}
