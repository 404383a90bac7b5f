"""Which columns hold the usual background variables, and what their codes mean. In doubt, nothing is guessed."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np

from pybridge.columns import Column, Variable, plain
from pybridge.guessing.guess import Guess
from pybridge.guessing.wave_names import stem
from pybridge.guessing.yes_no import yes_code

#: How the names or labels begin.
_NAME_PATTERNS = {
    concept: re.compile(rf"({words})(\b|_)", re.IGNORECASE)
    for concept, words in {
        "age": r"age|alter|agegroup",
        "birth_year": r"birth_?y(ea)?r|year.of.birth|yob|born|geb(urts)?jahr",
        "sex": r"sex|gender|geschlecht|female|respondents? sex",
        "education": r"educ\w*|degree|\w*bildung|schulabschluss|years of (schooling|education)|highest grade",
        "marital_status": r"marital|married|familienstand",
        "household_size": r"hh_?size|hompop|household size|haushaltsgr\w*",
        "employment": r"employ\w*|wrkstat|working|erwerbs\w*",
        "income": r"(household |family )?income\w*|\w*einkommen|hhninc|realinc",
        "ethnicity": r"race|ethnicity|migrat\w*|staatsangeh\w*",
        "region": r"region|bundesland",
    }.items()
}
#: Concept -> category -> its labels. The first match wins, so negations come before what they negate.
_LABELS = {
    "sex": {
        "female": r"female|wom[ae]n|weiblich|\bfrau"
        r"|^(f|w|femme|f[eé]m[ei]n+in[oa]?|mujer|mulher|donna|femmina|vrouw|kobieta)$",
        "male": r"\bmale|\bm[ae]n\b|m(ä|ae)nnlich|\bmann"
        r"|^(m|homme|masculin[oa]?|hombre|homem|uomo|maschio|mężczyzna)$",
    },
    "education": {
        "low": r"hauptschul|volksschul|ohne (schul)?abschluss|less than high|lt high",
        "medium": r"realschul|mittlere reife|^high school|some college|junior college",
        "high": r"abitur|hochschulreife|^bachelor|^graduate|^master|^doctor",
    },
    "marital_status": {
        "not_married": r"never married|not married|unmarried|single|divorced|widow|separated|apart|ledig|geschieden"
        r"|verwitwet|getrennt|unverheiratet|nicht verheiratet",
        "married": r"^(married|verheiratet)",
    },
    "employment": {
        "not_employed": r"not (employed|working)|unempl|retired|keeping house|homemaker|nicht erwerbst|arbeitslos\b"
        r"|rentner|hausfrau",
        "employed": r"^(self.)?employed|^(working )?(full|part).?time(?! (stud|educ))|^(vollzeit|teilzeit|voll erwerb)",
    },
}
#: The category that a yes stands for in a column of this name, and the one for a no.
_FLAGS = {
    "female": ("female", "male"),
    "married": ("married", "not_married"),
    "working": ("employed", "not_employed"),
    "employed": ("employed", "not_employed"),
}
#: Beside a category's words, these may turn them round: "no bachelor's degree", "retired but working".
_QUALIFIED = re.compile(r"\b(no|not|without|but|kein\w*|nicht|ohne|aber)\b", re.IGNORECASE)
_OTHER = re.compile(r"(other|ander|sonstig|divers|non.?binary)", re.IGNORECASE)
_RANGES = {"age": (0, 125), "birth_year": (1870, 2050), "household_size": (1, 40)}
#: Ages that all lie below this are the numbers of age groups.
_MOST_AGE_GROUPS = 15


def named_like(variable: Variable) -> str | None:
    """The background variable that a column's name, or else its label, points to."""
    for wording in (stem(variable.name), variable.label):
        for concept, called in _NAME_PATTERNS.items():
            if called.match(wording):
                return concept
    return None


def is_plainly_named(concept: str, variable: Variable) -> bool:
    """Whether the name or the label is the concept's word and no more."""
    wordings = (stem(variable.name), variable.label.partition("(")[0].strip())
    return any(_NAME_PATTERNS[concept].fullmatch(wording) for wording in wordings)


def demographic_candidates(variables: Iterable[Variable]) -> dict[str, list[str]]:
    """List the columns named or labelled like each background variable, likeliest first: "Sex" before "Sex and age"."""
    ranked = defaultdict(list)
    for variable in variables:
        if concept := named_like(variable):
            by_name = bool(_NAME_PATTERNS[concept].match(stem(variable.name)))
            wording = stem(variable.name) if by_name else variable.label.partition("(")[0]
            ranked[concept].append((not by_name, len(wording), variable.name))
    return {concept: [name for *_, name in sorted(ranked[concept])] for concept in _NAME_PATTERNS if concept in ranked}


def background(columns: Iterable[Column]) -> dict[str, Guess[str]]:
    """Choose the column that holds each background variable. A year of birth stands in only where no age is found."""
    usable = {column.name: column for column in columns if column.kind in ("numeric", "categorical")}
    found = {}
    for concept, names in demographic_candidates(column.variable for column in usable.values()).items():
        for name in names:
            if concept != "birth_year" or ("age" not in found and holds_amounts(concept, usable[name])):
                found[concept] = Guess(name, f"it is named or labelled like {concept.replace('_', ' ')}", "wording")
                break
    return found


def category_of_label(concept: str, label: str) -> str | None:
    """The category of a common demographic that a value label states. Remarks in brackets do not count."""
    main_words = re.sub(r"\([^)]*\)", "", label).strip()
    for category, words in _LABELS.get(concept, {}).items():
        rest, found = re.subn(words, "", main_words, flags=re.IGNORECASE)
        if found:
            return None if _QUALIFIED.search(rest) else category
    return None


def category_codes(concept: str, column: Column, name: str) -> Guess[dict[str, list[Any]]] | None:
    """Sort a column's codes into the common categories, if every code is understood. `name` is without any wave."""
    categories = {code: category_of_label(concept, column.variable.label_of(code)) for code in column.levels.tolist()}
    flag = _FLAGS.get(name.lower())
    if flag and flag[0] in _LABELS[concept] and not any(categories.values()) and (yes := yes_code(column)):
        categories = {code: flag[code != yes.value] for code in categories}
    codes = defaultdict(list)
    for code, category in categories.items():
        if not category and not _OTHER.match(column.variable.label_of(code)):
            return None
        codes[category or "other"].append(plain(code))
    return Guess(dict(codes), "its labels say so", "wording") if len(codes.keys() - {"other"}) > 1 else None


def holds_amounts(concept: str, column: Column) -> bool:
    """Whether the values can be years of age, years of birth or people in a household, or put incomes in order."""
    if not column.is_number or len(column.levels) < 2:
        return False
    labelled = [code for code in column.levels.tolist() if code in column.variable.value_labels]
    amounts = [_first_number(column.variable.label_of(code)) for code in labelled]
    if concept == "income":
        return column.kind == "numeric" or (None not in amounts and bool(np.all(np.diff(amounts) >= 0)))
    if column.kind != "numeric" and amounts != labelled:  # the codes of bands are no amounts
        return False
    lowest, highest = _RANGES[concept]
    low, high = np.nanquantile(column.values, [0.005, 0.995])
    return bool(lowest <= low and high <= highest and (concept != "age" or high > _MOST_AGE_GROUPS))


def _first_number(label: str) -> Any:
    found = re.search(r"\d+", re.sub(r"(?<=\d)[,. ](?=\d{3})", "", label))
    return int(found[0]) if found else None
