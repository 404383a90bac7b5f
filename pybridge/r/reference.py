"""What the real hdm makes of a problem: run live, or read from a recording."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np

from pybridge.arrays import Floats, Mask
from pybridge.effects.hdm import HdmProblem
from pybridge.progress import Progress, unwatched
from pybridge.r.bridge import call_r
from pybridge.shipped import shipped

RECORDINGS = shipped("r_reference") / "recorded_hdm.json"


@dataclass(frozen=True, eq=False)
class HdmReference:
    """The estimates and chosen controls of R's hdm."""

    estimates: Floats
    errors: Floats
    #: Term × column.
    for_outcome: Mask
    for_term: Mask
    #: What glmnet chooses for the outcome when it is run to convergence.
    converged: Mask
    seconds: float
    versions: str
    recorded: bool

    @classmethod
    def of(cls, problem: HdmProblem, reply: dict[str, Any], recorded: bool) -> "HdmReference":
        def mask(name: str, rows: int) -> Mask:
            return np.isin(np.arange(1, rows * len(problem.names) + 1), reply[name]).reshape(rows, -1)

        return cls(
            estimates=np.array(reply["estimate"], dtype=float),
            errors=np.array(reply["std_error"], dtype=float),
            for_outcome=mask("for_outcome", problem.treatments),
            for_term=mask("for_term", problem.treatments),
            converged=mask("converged", 1)[0],
            seconds=float(reply["seconds"][0]),
            versions=str(reply["versions"][0]),
            recorded=recorded,
        )


def ask_hdm(problem: HdmProblem, progress: Progress = unwatched) -> dict[str, Any]:
    arguments = {
        "x": problem.x,
        "y": problem.y,
        "treatments": problem.treatments,
        "kept": problem.kept,
        "logit": problem.logit,
    }

    def waiting(steps: int) -> None:
        progress(steps, problem.treatments + 1)

    reply = call_r(shipped("r_reference") / "hdm.R", "run_hdm", ["hdm"], waiting, **arguments)
    return {name: values.tolist() for name, values in reply.items()}


def signature(problem: HdmProblem) -> list[float]:
    """A few sums by which a recording's input is recognised on any platform."""
    rows, columns = (np.cos(np.arange(size)) for size in problem.x.shape)
    return [
        *problem.x.shape,
        problem.treatments,
        problem.logit * 1,
        float(columns @ problem.kept),
        float(rows @ problem.y),
        float(rows @ problem.x @ columns),
    ]


def recording_of(problem: HdmProblem) -> HdmReference | None:
    own = signature(problem)
    found = (
        entry for entry in json.loads(RECORDINGS.read_bytes()).values() if np.allclose(entry["input"], own, rtol=1e-9)
    )
    return next((HdmReference.of(problem, entry, recorded=True) for entry in found), None)
