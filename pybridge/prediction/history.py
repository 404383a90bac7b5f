"""Each person's response history, brought up to date one wave at a time. Waves without an invitation do not count."""

import numpy as np

from pybridge.arrays import Floats, Ints
from pybridge.panels.status import Status, invited

REMEMBERED = 6
DECAYS = (0.5, 0.8, 1.0)


class History:
    def __init__(self, people: int) -> None:
        def counter(*shape: int) -> Floats:
            return np.zeros((*shape, people), dtype=np.float32)

        #: 1 for a miss, the latest invitation first; 0 before the first invitation.
        self.recent = counter(REMEMBERED)
        #: Misses and invitations, each discounted by one of DECAYS for every later invitation.
        self.misses, self.invitations = counter(len(DECAYS)), counter(len(DECAYS))
        self.miss_run, self.answer_run, self.returns = counter(), counter(), counter()
        self.partial, self.partials, self.rested = counter(), counter(), counter()

    @property
    def invited(self) -> Floats:
        return np.asarray(self.invitations[-1])

    @property
    def missed(self) -> Floats:
        return np.asarray(self.misses[-1])

    def record(self, status: Ints) -> None:
        asked = np.flatnonzero(invited(status))
        missed, partial = status[asked] == Status.NOT_RESPONDED, status[asked] == Status.PARTIAL
        decays = np.array(DECAYS, dtype=np.float32)[:, None]
        self.returns[asked] += ~missed & (self.recent[0, asked] == 1)
        self.recent[:, asked] = np.vstack([missed, self.recent[:-1, asked]])
        self.misses[:, asked] = decays * self.misses[:, asked] + missed
        self.invitations[:, asked] = decays * self.invitations[:, asked] + 1
        self.miss_run[asked] = (self.miss_run[asked] + 1) * missed
        self.answer_run[asked] = (self.answer_run[asked] + 1) * ~missed
        self.partial[asked] = partial
        self.partials[asked] += partial
        self.rested[:] = status == Status.NOT_INVITED
