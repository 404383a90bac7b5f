"""What German and English value labels say about a code. Recipes are drafted from this, and checked against it."""

import re

# The first match wins, so negations come before what they negate.
_WORDS = {
    "sex": {"female": r"female|wom[ae]n|weiblich|\bfrau", "male": r"\bmale|\bm[ae]n\b|männlich|maennlich|\bmann"},
    "education": {
        "low": r"hauptschul|volksschul|ohne (schul)?abschluss|less than high|lt high",
        "medium": r"realschul|mittlere reife|^high school|some college|junior college",
        "high": r"abitur|hochschulreife|bachelor|^graduate",
    },
    "marital_status": {
        "not_married": r"never married|not married|unmarried|single|divorced|widow|separated|apart|ledig|geschieden"
        r"|verwitwet|getrennt|unverheiratet|nicht verheiratet",
        "married": r"married|verheiratet",
    },
    "employment": {
        "not_employed": r"not (employed|working)|unempl|retired|keeping house|homemaker|nicht erwerbst|arbeitslos"
        r"|rentner|hausfrau",
        "employed": r"^(working )?(full|part).?time|^(vollzeit|teilzeit|voll erwerbst)",
    },
    "status": {
        "ineligible": r"\b(died|dead|deceased)\b|verstorben|ineligible|not eligible",
        "exited": r"left the panel|not in panel|ausgeschieden",
        "not_invited": r"not invited|nicht eingeladen",
        "partial": r"^partial|^teilweise",
        "not_responded": r"refus|verweiger|non-?\s?respon|nicht teilgenommen|not (re)?interviewed|did not"
        r"|^(no|not|non|nicht|keine?)[- ]?(respon\w+|interview|contact|reached|completed?|teilnahme|erreicht|befragt)$"
        r"|^(miss(ed|ing)|lost|drop(ped)?[- ]?out|attrit\w+|ausfall|ausgefallen)$",
        "responded": r"^(complete|responded|(re)?interviewed|took part|teilgenommen|vollständig)"
        r"|^(interview|respon(se|dent)|participated|teilnahme|befragt|realisiert)$",
    },
    "yes or no": {"responded": r"^(yes|y|ja|j|true|oui|s[ií])$", "not_responded": r"^(no|n|nein|false|non|nee)$"},
}
NAMED_LIKE_STATUS = re.compile(
    r"responded|response|resp|participat[a-z]*|interviewed|teilnahme|teilgenommen|disposition|status|took_part",
    re.IGNORECASE,
)
#: How the names or labels of the usual background variables begin.
BACKGROUND = {
    concept: rf"^({words})(\b|_)"
    for concept, words in {
        "age": r"age|alter",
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


def meaning(concept: str, label: str) -> str | None:
    """The category of `concept` that a value label reads as, if any."""
    fitting = [name for name, words in _WORDS.get(concept, {}).items() if re.search(words, label, re.IGNORECASE)]
    if "not_responded" in fitting and {"responded", "partial"} & set(fitting):  # "completed after a refusal"
        return None
    return next(iter(fitting), None)
