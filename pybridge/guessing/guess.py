"""A conclusion together with the reason for it."""

from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

#: What a conclusion rests on, strongest first: the user's word, the file's own declaration (a user-missing range, a
#: date format), the pattern of the values, or the wording of a name or label.
Evidence = Literal["user", "file", "values", "wording"]

_Value = TypeVar("_Value", covariant=True)


@dataclass(frozen=True)
class Guess(Generic[_Value]):
    value: _Value
    #: A clause that completes "because ...". It never quotes one person's value or free text.
    reason: str
    evidence: Evidence = "values"

    @property
    def is_inferred(self) -> bool:
        """Whether pybridge concluded it, so that a result which depends on it has to say so."""
        return self.evidence in ("values", "wording")

    def note(self, conclusion: str, remedy: str = "") -> str:
        """The sentences for a result's notes: the conclusion, its reason, and how to decide otherwise."""
        return f"{conclusion}, because {self.reason}. {remedy}".strip()
