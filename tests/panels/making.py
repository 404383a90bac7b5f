"""Small panels whose truth is known."""

import numpy as np
import pandas as pd

from pybridge import load_panel

KEYS = {"id": "pid", "wave": "year"}
#: Not recruited, responded, partial, missed, not invited, exited, ineligible, out by design.
LETTERS = ".RPMNXID"
CODES = {"responded": "R", "partial": "P", "not_responded": "M", "not_invited": "N", "exited": "X", "ineligible": "I"}


def panel_from_letters(*people, status=None, **recipe):
    """Each person as one letter a wave, from 2000 on; a space is an absent row, and _ a row with an empty status.

    One more person, who always answers, comes last.
    """
    rows = [
        (person, 2000 + wave, None if code == "_" else code, person)
        for person, codes in enumerate([*people, "R" * len(people[0])])
        for wave, code in enumerate(codes)
        if code != " "
    ]
    frame = pd.DataFrame(rows, columns=["pid", "year", "code", "group"])
    return load_panel(frame, **KEYS, status={"column": "code", **CODES, **(status or {})}, **recipe)


def letters(panel):
    return ["".join(LETTERS[code] for code in row) for row in panel.status]


def statuses(*people, **recipe):
    return letters(panel_from_letters(*people, **recipe))[:-1]


def rotating(stay=4, waves=10, cohort=80, rests=(), earlier=0, miss_first=0.0, seed=0):
    """One row for each invitation. `earlier` cohorts began before the first wave; `quit` marks true leavers."""
    random = np.random.default_rng(seed)
    rows = []
    for start in range(-earlier, waves):
        for number in range(cohort):
            quit = False
            for tenure in range(1, stay + 1):
                wave = start + tenure - 1
                if tenure in rests or not 0 <= wave < waves:
                    continue
                is_first = tenure == 1 or wave == 0
                quit |= not is_first and random.random() < 0.05
                answers = not quit and random.random() >= (miss_first if is_first else 0.1)
                rows.append(((start + 50) * 1000 + number, 2000 + wave, int(answers), tenure, start % stay, quit))
    return pd.DataFrame(rows, columns=["pid", "year", "responded", "tenure", "rotation_group", "quit"])
