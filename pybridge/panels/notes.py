"""What was inferred while a panel was built, and the recipe keys that would settle what was not."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple


class Offer(NamedTuple):
    """A note, with the change to the recipe that it proposes."""

    sentence: str
    #: As "panel.dropped".
    option: str
    value: Any


@dataclass
class Notes:
    sentences: list[str] = field(default_factory=list)
    offers: list[Offer] = field(default_factory=list)

    def add(self, *sentences: str) -> None:
        self.sentences += sentences

    def offer(self, sentence: str, option: str, value: Any) -> None:
        self.sentences.append(sentence)
        self.offers.append(Offer(sentence, option, value))
