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
        "not_employed": r"not (employed|working)|unemploy|retired|keeping house|homemaker|nicht erwerbst|arbeitslos"
        r"|rentner|hausfrau",
        "employed": r"^(working )?(full|part).?time|^(vollzeit|teilzeit|voll erwerbst)",
    },
    "status": {
        "ineligible": r"\b(died|dead|deceased)\b|verstorben|ineligible",
        "exited": r"left the panel|not in panel|ausgeschieden",
        "not_invited": r"not invited|nicht eingeladen",
        "not_responded": r"refus|verweiger|non-?respon|nicht teilgenommen|not (re)?interviewed|did not",
        "partial": r"^partial|^teilweise",
        "responded": r"^(complete|responded|(re)?interviewed|took part|teilgenommen|vollständig)",
    },
}


def meaning(concept: str, label: str) -> str | None:
    """The category of `concept` that a value label reads as, if any."""
    return next((name for name, words in _WORDS.get(concept, {}).items() if re.search(words, label, re.I)), None)
