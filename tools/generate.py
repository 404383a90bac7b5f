"""Write the files that follow from the declarations. A test fails if one is out of date."""

import sys
import types
from pathlib import Path

ROOT = Path(__file__).parents[1]


def generated() -> dict[Path, str]:
    from tools import python_api, r_package, reference

    files = python_api.files() | r_package.files() | reference.files()
    return {ROOT / name: text for name, text in files.items()}


if __name__ == "__main__":
    # The package imports the file that is about to be written, which may be broken by a merge.
    sys.modules["pybridge.api"] = types.ModuleType("pybridge.api")
    vars(sys.modules["pybridge.api"])["__all__"] = []
    for path, text in generated().items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
