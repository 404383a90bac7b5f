"""Which arm of a trial is the control."""

import re

_CONTROL = re.compile(
    r"h[oe]ld[ _-]?out|(control|comparison)([ _-](group|arm))?|kontroll(gruppe|e)|untreated|placebo|usual[ _-]care"
    r"|wait(ing)?[ _-]?list|none|no|false|0",
    re.IGNORECASE,
)


def is_control_label(label: str) -> bool:
    return bool(_CONTROL.fullmatch(label.strip()))
