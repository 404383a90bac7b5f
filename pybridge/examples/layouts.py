"""Five simulated panels, each in the file layout of its namesake, so that the built-in recipes read them."""

from collections.abc import Callable
from datetime import date, timedelta
from typing import Any

import numpy as np
import pandas as pd
from dateutil.relativedelta import relativedelta

from pybridge.archive.writing import labelled_file
from pybridge.arrays import Array, Floats, Ints, Mask
from pybridge.examples.responses import People, Process, draw_misses, draw_people, draw_responses

_SEX = {1: "männlich", 2: "weiblich"}
_SCHOOL = ("Hauptschulabschluss", "Realschulabschluss", "Abitur")
_JOBS = {1: "Vollzeit", 2: "Teilzeit", 5: "Ein-Euro-Job (bei Bezug von Arbeitslosengeld II)"}
#: Code -> its label, and its share of the misses.
_GESIS_MISSES = {
    319: ("Nothing ever returned", 0.76),
    21121: ("Explicit refusal", 0.09),
    212: ("Break-off", 0.04),
    226: ("Unavailable during the field period", 0.04),
    227: ("Completed questionnaire but not returned during field period", 0.03),
    3311: ("Addressee not known", 0.035),
    231: ("Death", 0.005),
}
_NETTO = {
    -3: "unplausibler Wert",
    10: "Interview",
    12: "Interview und Lebenslauf",
    21: "Kind",
    30: "ohne Personeninterview",
    40: "Haushalt nicht realisiert",
    90: "Ausfall",
    99: "verstorben",
}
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


def _with_gaps(column: _Column, code: int, reason: str, random: np.random.Generator, share: float = 0.08) -> _Column:
    label, values, labels = column
    return label, np.where(random.random(len(values)) < share, code, values), labels | {code: reason}


def _numbered(column: _Column, form: str) -> _Column:
    """Repeat each code in its label, as archives do."""
    label, values, labels = column
    return label, values, {code: form.format(code, text) for code, text in labels.items()}


def _rating(reluctance: Floats, random: np.random.Generator) -> Ints:
    """An answer from 1 to 5 that the reluctant give lower."""
    return np.clip(np.round(3.6 - 0.45 * reluctance + 0.85 * random.standard_normal(len(reluctance))), 1, 5).astype(int)


def _employment(people: People, not_employed: int, random: np.random.Generator) -> Ints:
    """Full time, part time or a workfare job, whose label speaks of unemployment."""
    return np.where(people.employed, random.choice([1, 2, 5], len(people), p=[0.72, 0.26, 0.02]), not_employed)


def _gesis(people: People, random: np.random.Generator) -> _Files:
    """Write one wide file.

    The first two regular waves invite only those recruited so far, and three misses mean exit.
    """
    waves = ["a12", "aa", "ab", "ac", *(year + letter for year in "bcd" for letter in "abcdef")][:21]
    missed, reluctance = draw_responses(people, len(waves), _GESIS, random)
    missed[:, 0] = False  # the welcome survey makes a member
    income_band = np.where(people.income < 500, 97, np.minimum(people.income // 250 + 1, 15))
    income = ("Persönliches Einkommen", income_band, {97: "Kein eigenes Einkommen"})
    table: _Table = {
        "z000001a": ("Personen-ID", 10_000_000 + np.arange(len(people)), {}),
        "a11d054a": _coded("Geschlecht", people.female, _SEX),
        "a11d056b": ("Geburtsjahr", 2013 - people.age, {}),
        "a11d082b": _school("Höchster Schulabschluss", people.education, (3, 4, 8)),
        "a11d079b": _coded("Familienstand", people.married, {1: "ledig", 2: "verheiratet, zusammenlebend"}),
        "a11d093b": ("Haushaltsgröße", people.household_size, {5: "5 und mehr"}),
        "a11d089c": ("Erwerbssituation", _employment(people, 12, random), _JOBS | {12: "nicht erwerbstätig"}),
        "a11d096b": _with_gaps(_with_gaps(income, 98, "Weiß nicht", random, 0.02), -99, "Item nonresponse", random),
    }
    paper = random.random(len(people)) < np.clip((people.age - 20) / 80, 0.05, 0.7)
    recruited = random.random(len(people))
    misses_in_a_row = np.zeros(len(people))
    gone = np.zeros(len(people), dtype=bool)
    for place, wave in enumerate(waves):
        reason = random.choice(list(_GESIS_MISSES), len(people), p=[share for _, share in _GESIS_MISSES.values()])
        code = np.where(missed[:, place], reason, np.where(random.random(len(people)) < 0.02, 12, 11))
        code[recruited > {"aa": 0.3, "ab": 0.7}.get(wave, 1)] = -11
        code[gone] = -22
        took_part = np.isin(code, (11, 12))
        misses_in_a_row = np.where(took_part, 0, misses_in_a_row + (code > 12))
        # A few ask to leave straight after an answer, and the next wave shows them as out of the panel.
        gone |= (misses_in_a_row >= 3) | (code == 231) | (random.random(len(people)) < 0.002) & took_part
        table |= _gesis_wave(wave, place, code, paper, _rating(reluctance[:, place], random), random)
    return _file("ZA5665_simulated.sav", table)


def _gesis_wave(wave: str, place: int, code: Ints, paper: Mask, rating: Ints, random: np.random.Generator) -> _Table:
    study = wave + ("" if wave == "a12" else "z")
    start = date(2013, 6, 19) + relativedelta(months=2 * place)
    end = start + timedelta(days=55)
    outside = {-11: "Not invited", -22: "Not in panel"}
    outcomes = {11: "Complete", 12: "Partial"} | {number: label for number, (label, _) in _GESIS_MISSES.items()}
    answer = np.where(random.random(len(code)) < 0.03, -99, rating)
    answer = np.select([code < 0, code > 12], [code, -33], answer)
    scale = {1: "Überhaupt nicht", 5: "Sehr", -33: "Unit nonresponse", -99: "Item nonresponse"}
    return {
        f"{study}a001a": (
            "Mode of invitation",
            np.where(code < 0, code, 1 + paper),
            {1: "Online", 2: "Offline"} | outside,
        ),
        f"{study}a004a": ("Feldstart", np.where(code == -22, "-22", start.isoformat()), {}),
        f"{study}a005a": ("Feldende", np.where(code == -22, "-22", end.isoformat()), {}),
        f"{study}a006a": ("AAPOR-Wellencode", code, outcomes | outside),
        f"{study}q001a": ("Survey evaluation: interesting", answer, scale | outside),
    }


def _gip(people: People, random: np.random.Generator) -> _Files:
    """One file a wave with a row for each participant. Leavers just stop appearing, and a refreshment joins at wave 13.

    An incentive, which the real panel does not have, is given at random for the last wave.
    """
    absent, reluctance = draw_responses(people, 21, _GIP, random)
    absent[:, 0] = False
    refreshment = people.household > np.quantile(people.household, 0.8)
    absent[refreshment, 12:] = absent[refreshment, :9]
    reluctance[refreshment, 12:] = reluctance[refreshment, :9]
    absent[refreshment, :12] = True
    arm = random.integers(0, 3, len(people))
    absent[:, -1] &= random.random(len(people)) >= np.array([0, 0.15, 0.35])[arm]
    usual_delay = np.exp(1.3 + 0.3 * reluctance[:, 12] + 0.7 * random.standard_normal(len(people)))
    in_household = pd.Series(people.household).groupby(people.household).cumcount().to_numpy() + 1
    jobs = _employment(people, 14, random)

    files: _Files = {}
    for place in range(21):
        start = date(2012, 9, 1) + relativedelta(months=2 * place)
        delay = np.minimum(usual_delay * random.gamma(2, 0.5, len(people)), 29).astype(int)
        year = f"_{12 + place // 6}"
        birth_band = np.clip((2012 - people.age - 1930) // 5, 1, 14)
        answers: _Table = {
            "gender" + year: _coded("Geschlecht", people.female, _SEX),
            "year_of_birth_cat": ("Geburtsjahr, kategorisiert", birth_band, {}),
            "educ_school" + year: _school("Schulabschluss", people.education, (3, 4, 6)),
            "marital_status" + year: _coded("Familienstand", people.married, {5: "ledig", 1: "verheiratet"}),
            "number_hh_members" + year: ("Haushaltsgröße", people.household_size, {}),
            "occupation" + year: ("Erwerbstätigkeit", jobs, _JOBS | {14: "Rentner/in"}),
            f"QE{place + 1:02}001": ("Fragebogen interessant", _rating(reluctance[:, place], random), {}),
            "satisfaction": ("Lebenszufriedenheit", _rating(reluctance[:, place] / 2, random), {}),
        }
        table: _Table = {
            "id_g": ("Personen-ID", 20_000_000 + np.arange(len(people)), {}),
            "hhid_g": ("Haushalts-ID", 200_000 + people.household, {}),
            "pid": ("Person im Haushalt", in_household, {}),
            "dDatum": ("Datum des Interviews", [start + timedelta(days=int(days)) for days in delay], {}),
            "incentive": _coded("Incentive at the last wave", arm, {1: "hold out", 2: "letter", 3: "voucher"}),
        }
        for name, column in answers.items():
            table[name] = _numbered(_with_gaps(column, -90, "item nonresponse", random, 0.002), "{}. {}")
        if place in (0, 12):
            income: _Column = ("Haushaltseinkommen", np.minimum(people.income // 300 + 1, 15), {})
            table[f"AA{place + 1:02}056"] = _numbered(_with_gaps(income, -90, "item nonresponse", random), "{}. {}")
        if place >= 12:
            table["sample"] = _coded("Rekrutierung", refreshment, {1: "1. recruited 2012", 2: "2. recruited 2014"})
        files |= _file(f"GIP_W{place + 1:02}_simulated.dta", table, ~absent[:, place])
    return files


def _netto(people: People, waves: int, random: np.random.Generator) -> Array:
    """SOEP's status codes, and 0 for no row. After two misses in a row the rows end, mostly with no code for it."""
    missed = draw_misses(people, waves, _SOEP, random)
    missed[:, 0] = False
    netto = np.zeros(missed.shape, dtype=int)
    active = np.ones(len(people), dtype=bool)
    for place in range(waves):
        age = people.age + place
        dies = (random.random(len(people)) < np.exp((age - 108) / 10)) & (place > 0)
        dropped = (netto[:, max(place - 2, 0) : place] >= 30).sum(axis=1) == 2
        exit_code = np.where(random.random(len(people)) < 0.1, 90, 0)
        miss_code = random.choice([30, 40], len(people), p=[0.35, 0.65])
        interview = random.choice([10, 12, -3], len(people), p=[0.8, 0.1999, 0.0001])
        outcomes = [dies, dropped, age < 17, missed[:, place]]
        netto[:, place] = active * np.select(outcomes, [99, exit_code, 21, miss_code], interview)
        active &= ~(dies | dropped)
    return netto


def _with_partners_moving_in(netto: Array, people: People, random: np.random.Generator) -> Array:
    """Some adults have no rows until a wave that they and their household's first member both answer."""
    first_member = np.searchsorted(people.household, people.household)
    arrival = random.integers(1, netto.shape[1], len(people))
    everybody = np.arange(len(people))
    both_answer = np.isin(netto[[everybody, first_member], arrival], (10, 12)).all(axis=0)
    moves_in = (first_member != everybody) & (people.age >= 17) & both_answer & (random.random(len(people)) < 0.3)
    return np.where(moves_in[:, None] & (np.arange(netto.shape[1]) < arrival[:, None]), 0, netto)


def _soep(people: People, random: np.random.Generator) -> _Files:
    """Write long files to join.

    Households respond together, partners move in, and children have rows before interviews.
    """
    years = np.arange(1984, 2005)
    grid = _with_partners_moving_in(_netto(people, len(years), random), people, random)
    person, wave = np.nonzero(grid)
    netto = grid[person, wave]
    interviewed = np.isin(netto, (10, 12))
    missed = np.isin(netto, (30, 40))
    born = 1984 - people.age
    born[random.random(len(people)) < 0.004] = -1
    last_year = pd.Series(years[wave]).groupby(person).transform("max")
    keys: _Table = {"pid": ("Personennummer", 101 + person, {}), "syear": ("Erhebungsjahr", years[wave], {})}
    tracking: _Table = {
        "hid": ("Haushaltsnummer", 1 + people.household[person], {}),
        "netto": ("Befragungsstatus", netto, _NETTO),
        "sex": _coded("Geschlecht", people.female[person], _SEX),
        "gebjahr": ("Geburtsjahr", born[person], {-1: "keine Angabe"}),
        "austritt": ("Jahr des letzten Kontakts", last_year.to_numpy(), {}),
    }
    employed = people.employed[person] & (people.age[person] + wave < 65)
    pay = np.where(employed, np.round(people.income[person] * 1.02**wave), -2)
    generated: _Table = {
        "pgpsbil": _school("Schulabschluss", people.education[person], (1, 2, 4)),
        "pgfamstd": _coded("Familienstand", people.married[person], {3: "ledig", 1: "verheiratet"}),
        "pgemplst": _coded("Erwerbsstatus", employed, {5: "nicht erwerbstätig", 1: "voll erwerbstätig"}),
        "pglabnet": _with_gaps(("Nettoerwerbseinkommen", pay, {-2: "trifft nicht zu"}), -1, "keine Angabe", random),
    }
    size: _Table = {"d11106": ("Personen im Haushalt", people.household_size[person], {})}
    result = np.where(missed, random.choice([2, 3, 4, 8], len(netto), p=[0.17, 0.36, 0.4, 0.07]), 1)
    results = {1: "realisiert", 2: "nicht durchführbar", 3: "derzeit nicht bereit", 4: "verweigert", 8: "unauffindbar"}
    gross: _Table = {"perg": ("Bearbeitungsergebnis", result, results)}

    def file(name: str, table: _Table, rows: Mask | slice = slice(None)) -> _Files:
        return _file(name, keys | {key: _numbered(column, "[{}] {}") for key, column in table.items()}, rows)

    return (
        file("ppathl.dta", tracking)
        | file("pgen.dta", generated, interviewed)
        | file("pequiv.dta", size, interviewed)
        | file("pbrutto.dta", gross, interviewed | missed)
    )


def _mcs(people: People, random: np.random.Generator) -> _Files:
    """Write a long, weekly file with no recruitment wave.

    Its names are made up, since the recipe goes by the labels.
    """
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
    """Write three sub-waves, with heavy losses that little predicts."""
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
    "soep": (_soep, 15_000, (12, 80), 2),
    "mcs": (_mcs, 4_400, (18, 80), 1),
    "freda": (_freda, 38_000, (18, 49), 1),
}
