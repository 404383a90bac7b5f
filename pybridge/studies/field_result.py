"""What the results of a forecast, a contact list and an evaluation have in common."""

from dataclasses import dataclass

from pybridge.features.decisions import Decision
from pybridge.studies.result import PanelResult


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class FieldResult(PanelResult):
    #: The warnings: first any that the last wave looks unfinished, then the panel's own. They also open `notes`.
    doubts: tuple[str, ...]
    #: The findings.
    sentences: tuple[str, ...]
    #: What the analysis itself decided for its user.
    own_decisions: tuple[Decision, ...] = ()

    def decided(self) -> tuple[Decision, ...]:
        return self.own_decisions

    @property
    def warnings(self) -> list[str]:
        return list(self.doubts)

    @property
    def findings(self) -> list[str]:
        return list(self.sentences)
