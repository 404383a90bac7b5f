"""Runs one R function in a process of its own: arrays in on standard input, arrays out on standard output.

This script needs only numpy and rpy2, so that it can run under the Python of a separate R environment.
"""

import io
import os
import sys
from typing import Any

try:
    import numpy as np
except ImportError:
    sys.exit(3)


def call(script: str, function: str, arguments: dict[str, Any], packages: list[str]) -> dict[str, Any]:
    try:
        import rpy2.situation
    except ImportError:
        return {"lacking": "rpy2"}
    if not rpy2.situation.get_r_home():
        return {"lacking": "R"}
    try:
        from rpy2 import robjects
    except Exception as error:  # an R that is too old for this rpy2 fails in many ways
        return {"lacking": "R", "detail": str(error)}
    from rpy2.rinterface_lib.embedded import RRuntimeError
    from rpy2.robjects import numpy2ri

    for package in packages:
        if not robjects.r["requireNamespace"](package, quietly=True)[0]:
            return {"lacking": package}
    try:
        robjects.r["source"](script)
        objects = {name: numpy2ri.numpy2rpy(value) for name, value in arguments.items()}
        for name, value in objects.items():  # passed by name, so that R never prints the data in a call
            robjects.globalenv[name] = value
        answer = robjects.globalenv[function](**{name: robjects.r["as.name"](name) for name in objects})
    except RRuntimeError as error:
        return {"error": str(error).strip()}
    return {name: np.array(list(value)) for name, value in zip(answer.names, answer, strict=True)}


def main() -> None:
    reply = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever R prints stays out of the reply
    script, function, *packages = sys.argv[1:]
    content = io.BytesIO()
    np.savez(content, **call(script, function, dict(np.load(io.BytesIO(sys.stdin.buffer.read()))), packages))
    with reply:
        reply.write(content.getvalue())


if __name__ == "__main__":
    main()
