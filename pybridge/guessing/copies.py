"""Which files of a folder hold no data of their own: copies in another format, and pybridge's own results."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import PurePosixPath

from pybridge.guessing.guess import Guess
from pybridge.text import natural_order

_FORMAT_WORD = re.compile(r"(^|[-_ .])(stata[-_ ]?([89]|1\d)?|spss|sav|dta|csv|excel|xlsx)(?=$|[-_ .])")
_WAVE_FOLDER = re.compile(r"(?:^|/)(?:w|wave|welle|round)?[-_ ]?(\d+)(?=/)")
_DOWNLOAD_PREFIX = "pybridge-"
#: Columns that occur together only in one of pybridge's result tables.
_RESULT_COLUMNS = (
    {"name", "kind", "valid", "missing_codes"},
    {"term", "estimate", "joint_low", "p_adjusted"},
    {"learner", "wave", "auroc"},
    {"id", "risk", "rank"},
    {"id", "weight", "longitudinal_weight"},
    {"id", "weight", "replicate_1"},
    {"wave", "invited", "responded", "response_rate"},
    {"wave", "rr1", "retention"},
    {"variable", "unweighted", "weighted"},
    {"ahead", "expected", "low", "high"},
    {"arm", "effect", "conf_low"},
)


def find_copies(paths: Sequence[str], suffixes: Sequence[str]) -> dict[str, Guess[str]]:
    """Map each file that is a copy to its original. `suffixes` lists the formats, the best first.

    ZA1.sav and ZA1_Stata14.dta hold the same data, unless they lie in the folders of different waves.
    """
    groups = defaultdict(list)
    for path in paths:
        name = _FORMAT_WORD.sub("", _stem(path)).strip("-_ .")
        groups[name, *_WAVE_FOLDER.findall(path.casefold())].append(path)

    def rank(path: str) -> int:
        return suffixes.index(PurePosixPath(path).suffix.lower())

    found = {}
    for group in groups.values():
        in_best_format = [path for path in group if rank(path) == min(map(rank, group))]
        newest = max(in_best_format, key=lambda path: natural_order(_stem(path)))  # Stata14 rather than Stata12
        for path in group:
            if rank(path) != rank(newest) or _stem(path) != _stem(newest):
                found[path] = Guess(newest, "the names differ only in the format", "wording")
    return found


def is_download(name: str) -> bool:
    """Whether the explorer gave a file its name."""
    return name.lower().startswith(_DOWNLOAD_PREFIX)


def is_result_table(columns: Collection[str]) -> bool:
    return any(signature <= set(columns) for signature in _RESULT_COLUMNS)


def _stem(path: str) -> str:
    return PurePosixPath(path).stem.casefold()
