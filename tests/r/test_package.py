"""The R package."""

import numpy as np
import pandas as pd

import pybridge
from pybridge.shipped import shipped
from pybridge.studies.code import reproduction
from tests.conftest import panel_of
from tests.r.programs import r_program


def test_lists_and_weights_read_back_equal_in_haven(live_r, tmp_path, long):
    for ids in (long["pid"] + 10**12, long["pid"].map("00{}".format)):
        for name, result in (
            ("risk", pybridge.score(panel_of(long.assign(pid=ids)), budget=20)),
            ("weights", pybridge.weights(panel_of(long.assign(pid=ids)))),
        ):
            result.save(tmp_path, ["sav", "dta"])
            code = f'for (d in list(haven::read_sav("{name}.sav"), haven::read_dta("{name}.dta"))) '
            code += 'writeLines(c(attr(d$id, "label"), format(d$id, scientific = FALSE), sprintf("%.17g", d$NUMBER)))'
            number = result.table.columns[1]
            code = code.replace("NUMBER", number)
            expected = [
                "Person id",
                *map(str, result.table["id"]),
                *(f"{value:.17g}" for value in result.table[number]),
            ]
            assert r_program("Rscript", "-e", code, cwd=tmp_path).splitlines() == expected * 2


def test_the_r_package_passes_its_check_and_runs_the_generated_code(live_r, tmp_path, survey):
    r_program("R", "CMD", "build", shipped("r_reference") / "pybridge", cwd=tmp_path)
    report = r_program(
        "R",
        "CMD",
        "check",
        "--no-manual",
        next(tmp_path.glob("*.tar.gz")),
        cwd=tmp_path,
        env={"_R_CHECK_CRAN_INCOMING_": "false", "R_PROFILE_USER": str(offline(tmp_path))},
    )
    assert "Status: OK" in report, report

    awkward = 'on"line\\ `x` ü'
    survey.rename(columns={"online": awkward}).to_csv(tmp_path / "data.csv", index=False)
    fit = pybridge.estimate_effects(
        tmp_path / "data.csv", "dropout", treatments=[awkward, "educ"], references={"educ": "low"}, keep="x3", level=0.9
    )
    (tmp_path / "code.R").write_text(
        reproduction(fit.study, "study.toml")["R"] + '\nwrite.csv(tidy(fit), "out.csv")', encoding="utf-8"
    )
    r_program("Rscript", "code.R", cwd=tmp_path, env={"R_LIBS": str(tmp_path / "pybridge.Rcheck")})
    np.testing.assert_allclose(pd.read_csv(tmp_path / "out.csv")["conf.low"], fit.table["conf_low"], rtol=1e-10)


def offline(folder):
    """A profile with an empty local repository, so that the check asks nothing of CRAN."""
    (index := folder / "repository" / "src" / "contrib").mkdir(parents=True)
    (index / "PACKAGES").touch()
    (folder / "profile.R").write_text(f'options(repos = c(CRAN = "{(folder / "repository").as_uri()}"))\n')
    return folder / "profile.R"


def test_a_managed_python_gets_pybridge_and_the_users_own_does_not(r_library):
    code = 'options(pybridge.source = "the wheel"); library(pybridge); cat(reticulate::py_require()$packages)'
    for python, is_required in (("managed", True), ("own/python", False)):
        required = r_program("Rscript", "-e", code, env={"R_LIBS": str(r_library), "RETICULATE_PYTHON": python})
        assert ("the wheel" in required) == is_required
