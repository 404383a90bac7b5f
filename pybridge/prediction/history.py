"""Each person's response history, brought up to date one wave at a time. Waves without an invitation do not count."""

from __future__ import annotations

import numpy as np

from pybridge.arrays import Floats, Ints
from pybridge.panels.status import Status, invited

REMEMBERED = 6
DECAYS = (0.5, 0.8, 1.0)


class History:
    """Everybody's response history so far. Each array has one cell for each person, in its last dimension."""

    def __init__(self, people: int) -> None:
        def counter(*shape: int) -> Floats:
            return np.zeros((*shape, people), dtype=np.float32)

        #: 1 for a miss, the latest invitation first; 0 before the first invitation.
        self.recent = counter(REMEMBERED)
        #: Misses and invitations, each discounted by one of DECAYS for every later invitation.
        self.misses = counter(len(DECAYS))
        self.invitations = counter(len(DECAYS))
        #: The length of the current run of misses, or of answers. One of the two is 0.
        self.miss_run = counter()
        self.answer_run = counter()
        #: Answers that followed a miss.
        self.returns = counter()
        #: 1 if the latest invitation gave a partial interview, and the number of those.
        self.partial = counter()
        self.partials = counter()
        #: 1 for a member who was not invited to the latest wave.
        self.rested = counter()

    @classmethod
    def of(cls, status: Ints) -> History:
        """Sum up a person × wave grid of statuses as it stands after its last wave."""
        history = cls(len(status))
        for wave in status.T:
            history.record(wave)
        return history

    @property
    def invited(self) -> Floats:
        return np.asarray(self.invitations[-1])

    @property
    def missed(self) -> Floats:
        return np.asarray(self.misses[-1])

    def record(self, status: Ints) -> None:
        asked = invited(status)
        missed = status == Status.NOT_RESPONDED
        answered = asked & ~missed
        partial = status == Status.PARTIAL
        decays = np.where(asked, np.array(DECAYS, dtype=np.float32)[:, None], np.float32(1))
        self.returns += answered * self.recent[0]
        self.recent = np.where(asked, np.vstack([missed, self.recent[:-1]]), self.recent)
        self.misses = decays * self.misses + missed
        self.invitations = decays * self.invitations + asked
        self.miss_run = (self.miss_run + missed) * ~answered
        self.answer_run = (self.answer_run + answered) * ~missed
        self.partial = np.where(asked, partial, self.partial)
        self.partials += partial
        self.rested[:] = status == Status.NOT_INVITED
