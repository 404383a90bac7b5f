"""What the wording of a value label suggests. It is asked only where the values leave the matter open."""

import re
from functools import lru_cache

#: The person was asked, and gave no answer.
_NONANSWER = re.compile(
    r"\b(refus(ed?$|ed|al)|refus\b|declin\w+ to|don.?t know|do not know|no (answer|response|statement)|not answered"
    r"|prefer not|keine? (angabe|antwort|aussage)|wei(ß|ss) (ich )?nicht|ne sai[st] pas|sans réponse|no sabe"
    r"|no contesta|weet niet|geen antwoord|non risponde)|verweiger|^(dk|k\W? ?a|w\W?n)$"
)
#: The question did not reach the person.
_NOT_ASKED = re.compile(
    r"\b(not (appl|asked|reached|invited|in (panel|universe|this|the)|available|ascertain|stated|interview|valid)"
    r"|inap|non-?response|by design|no (data|information)|\d in [a-z]+\d|entfällt|sans objet"
    r"|nicht (valide|gestellt|enthalten|erhoben|erreicht|eingeladen|gefragt|befragt|lesbar|im panel|verf))"
    r"|^(missing|unknown|n\W?a|iap|nap|tnz)$"
)
#: A reason in one questionnaire, and the end of an agreement scale in the next.
_DOES_NOT_APPLY = re.compile(r"does ?n.t apply|does not apply|trifft nicht zu|nicht zutreffend")
#: Words of data processing that answers use too, as in "human error" or "filter coffee".
_PROCESSING = re.compile(
    r"\b(missing|skip|filter|ambiguous|implausible|invalid|inconsistent|error|break-?off|broken off|incomplete"
    r"|unreadable|uncodeable|restricted|fehlend|unplausib|unzul|ungültig|abgebrochen|unbekannt)|abbruch|fehler"
)
_FIELDWORK_OUTCOME = re.compile(
    r"\b(interview(ed)?|complete[d]?|partial|(non-?)?contact(ed)?|respond(ed|ent)|participat\w+|not reached"
    r"|teil(genommen|nahme)|realisiert|nicht erreicht)\b"
)
_OPEN_AMOUNT = re.compile(r"\b(or|and|oder|und) (less|more|below|lower|weniger|mehr|darunter)|loss|verlust|debt|schuld")
_NEGATION = re.compile(r"\b(nicht|not)\b|\W")
_CODE_AND_PUNCTUATION = re.compile(r"^\W*(\d+\W+)?|\W+$")


@lru_cache(maxsize=100_000)
def _words(label: str) -> str:
    return _CODE_AND_PUNCTUATION.sub("", " ".join(label.lower().split()))


@lru_cache(maxsize=100_000)
def is_reason(label: str) -> bool:
    """Whether a label may give a reason for having no answer."""
    return is_plain_reason(label) or bool(_DOES_NOT_APPLY.search(_words(label)) or _PROCESSING.search(_words(label)))


@lru_cache(maxsize=100_000)
def is_plain_reason(label: str) -> bool:
    """Whether a label gives such a reason in words that no answer uses."""
    words = _words(label)
    return is_nonanswer(label) or bool(_NOT_ASKED.search(words) or _PROCESSING.fullmatch(words))


@lru_cache(maxsize=100_000)
def is_nonanswer(label: str) -> bool:
    """Whether a label says "refused" or "don't know"."""
    return bool(_NONANSWER.search(_words(label)))


def is_does_not_apply(label: str) -> bool:
    return bool(_DOES_NOT_APPLY.search(_words(label)))


def is_fieldwork_outcome(label: str) -> bool:
    """Whether a label belongs to a column of dispositions, where "refused" is a value."""
    return bool(_FIELDWORK_OUTCOME.search(_words(label)))


def is_amount(code: float, label: str) -> bool:
    """Whether a label gives its code as a quantity: "99 or older", or "loss of 10,000 or more"."""
    numbers = re.findall(r"\d+", re.sub(r"(?<=\d)[,. ](?=\d{3})", "", label))
    repeats_code = f"{code:.0f}" in numbers or label.split()[0] == f"{code:g}"
    return not is_reason(label) and (repeats_code or bool(_OPEN_AMOUNT.search(label.lower())))


def negates(label: str, other: str) -> bool:
    """Whether two labels differ only by "not", as the ends of a scale may."""
    return _NEGATION.sub("", label.lower()) == _NEGATION.sub("", other.lower())
