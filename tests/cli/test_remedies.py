"""What a message about a panel advises is carried out here, in the words that it prints."""

import shlex
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from pybridge.cli import main
from tests.panels.making import rotating
from tests.panels.test_finding import COUNTS, IDS, PEOPLE, TOOK, ageing, long_file, wide_file

KEYS = "--id k --wave z"


@pytest.fixture
def panel(tmp_path, monkeypatch, capsys):
    """Runs `pybridge panel`; gives all that it printed, and its table's columns unless it refused."""
    monkeypatch.chdir(tmp_path)

    def command(words):
        monkeypatch.setattr(sys, "argv", ["pybridge", "panel", *shlex.split(words)])
        with pytest.raises(SystemExit) as stop:
            main()
        printed = "".join(capsys.readouterr())
        if stop.value.code:
            return printed, None
        header, *rows = (
            printed[printed.rindex("\n", 0, printed.index("response_rate")) + 1 :].split("\n\n")[0].splitlines()
        )
        names = header.split()
        after_dates = names[names.index("invited") : -1]
        cells = [row.split()[-len(after_dates) - 1 : -1] for row in rows]
        return printed, {name: [int(row[at].replace(",", "")) for row in cells] for at, name in enumerate(after_dates)}

    return command


def save(data):
    """A table as one file, or tables by name as a folder. Its name needs quoting."""
    if isinstance(data, pd.DataFrame):
        data.to_csv("my data.csv", index=False)
        return "'my data.csv'"
    Path("my data").mkdir()
    for name, table in data.items():
        table.to_csv(f"my data/{name}.csv", index=False)
    return "'my data'"


def by_wave(*names):
    return {name: rows.drop(columns="z") for name, (_, rows) in zip(names, long_file().groupby("z"), strict=True)}


def with_status(yes=1, no=0, name="u"):
    """No answers, so that only the status says who responded."""
    rows = long_file(full=True)
    return rows[["k", "z"]].assign(**{name: np.where(rows["m"].notna(), yes, no)})


def changed(tables, name, change):
    return tables | {name: change(tables[name])}


def silent(rows, where):
    return rows.assign(u=rows["u"].mask(where(rows), 0))


def disagreeing():
    table, _ = wide_file(("{}", "{}_2"))
    return table.assign(r=TOOK[:, 1] * (np.arange(PEOPLE) > 15))


REFUSALS = {
    "order of files": (lambda: by_wave("start", "middle", "end"), "", COUNTS),
    "a file without a wave": (lambda: by_wave("baseline", "w2", "w3"), "", COUNTS),
    "order of waves": (lambda: long_file(waves=("x", "zed", "ypsilon")).sample(frac=1, random_state=0), "", COUNTS),
    "day or month first": (lambda: long_file(waves=("01/03/2020", "01/04/2020", "01/05/2020")), KEYS, COUNTS),
    "rows without an id": (lambda: pd.concat([long_file(), long_file()[:200].assign(k=None)]), KEYS, COUNTS),
    "duplicates": (lambda: pd.concat([long_file(), long_file()[:2]]), "", COUNTS),
    "a wrong id": (lambda: long_file(), "--id g --wave z", COUNTS),
    "a mistyped id": (lambda: long_file(), "--id kk --wave z --weight a", COUNTS),
    "id and wave swapped": (lambda: long_file(), "--id z --wave k", COUNTS),
    "a wrong wave": (lambda: long_file(), "--id k --wave m", COUNTS),
    "leading zeros": (
        lambda: changed(by_wave("w1", "w2", "w3"), "w2", lambda d: d.assign(k=d["k"].map("{:08}".format))),
        "--id k",
        COUNTS,
    ),
    "a file of other people": (
        lambda: changed(by_wave("w1", "w2", "w3"), "w2", lambda d: d.assign(k=d["k"] + 10**6)),
        "--id k",
        COUNTS[::2],
    ),
    "a wave of other people": (
        lambda: long_file().pipe(lambda d: d.assign(k=d["k"] + 10**6 * (d["z"] == 2))),
        KEYS,
        COUNTS[::2],
    ),
    "a wave without a status": (
        lambda: with_status().pipe(lambda d: d.assign(u=d["u"].mask(d["z"] == 2))),
        f"{KEYS} --responded u",
        COUNTS[::2],
    ),
    "status or answers": (disagreeing, "--out 'my recipe.toml'", COUNTS[:2]),
}


@pytest.mark.parametrize("fault", REFUSALS)
def test_every_command_that_a_refusal_offers_works_and_one_is_right(panel, fault):
    make, words, right = REFUSALS[fault]
    printed, table = panel(f"{save(make())} {words}")
    commands = [
        line.removeprefix("pybridge panel ") for line in printed.splitlines() if line.startswith("pybridge panel ")
    ]
    assert table is None
    assert 1 <= len(commands) <= 3
    assert printed.rstrip().endswith(commands[-1])
    given = []
    for command in commands:
        Path("my recipe.toml").unlink(missing_ok=True)
        given.append(panel(command)[1]["responded"])
        assert ", ".join(map(str, given[-1])) in printed
        assert Path("my recipe.toml").exists() == ("--out" in words)
    assert right in given


def a_cohort_stops():
    rows = pd.concat([with_status(), with_status().assign(z=lambda d: d["z"] + 3)])
    late = rows["k"].isin(IDS[:150])
    return rows[~(late & ((rows["z"] == 1) | (rows["z"] > 4)))].query("u == 1").drop(columns="u")


def a_refreshment():
    return silent(with_status(), lambda d: d["k"].isin(IDS[:100]) & (d["z"] < 3)).assign(
        draw=lambda d: d["k"].isin(IDS[:100]) * 1
    )


#: The data and the first command; the advice as printed, and as carried out; and what the table then shows.
ADVICE = {
    "unclear codes": (
        lambda: with_status(7, 8),
        f"{KEYS} --responded u",
        "--responded u=7",
        None,
        {"responded": COUNTS},
    ),
    "no status": (
        lambda: with_status(),
        KEYS,
        "Name the column that does with --responded",
        "--responded u",
        {"responded": COUNTS},
    ),
    "answers": (lambda: with_status(5, None), KEYS, "--set answers=…", "--set answers=u", {"responded": COUNTS}),
    "a list with commas": (
        lambda: by_wave("start", "middle", "end"),
        "",
        "--set waves=…",
        "--set waves=start,middle,end",
        {"responded": COUNTS},
    ),
    "a wave pattern": (
        lambda: by_wave("s3_r1", "s2_r2", "s1_r3"),
        "",
        "--set wave_pattern=…",
        r"--set 'wave_pattern=r(\d)'",
        {"responded": COUNTS},
    ),
    "month first": (
        lambda: long_file(waves=("03/01/2020", "04/01/2020", "01/01/2021")),
        KEYS,
        "--no-day-first",
        None,
        {"responded": COUNTS},
    ),
    "no age limit": (lambda: ageing(64)[0], "", "--set age_limit=0", None, {"exited": [0] * 6}),
    "no rotation": (
        lambda: rotating().query("responded == 1")[["pid", "year"]],
        "",
        "--rotation 0",
        None,
        {"exited": [0] * 10},
    ),
    "an invited cohort": (a_cohort_stops, KEYS, "--set status.absent=not_responded", None, {"exited": [0] * 6}),
    "a refreshment cohort": (
        a_refreshment,
        f"{KEYS} --responded u",
        "--set cohorts=…",
        "--set cohorts.column=draw --set cohorts.first_wave.1=3",
        {"invited": [300, 300, 400]},
    ),
    "people who never answered": (
        lambda: pd.concat([wide_file(("{}_w1", "{}_w2"))[0], pd.DataFrame({"arm": [1] * 50})]),
        "",
        "--set \"waves=['recruitment', '1', '2']\"",
        None,
        {"responded": [450, *COUNTS[:2]]},
    ),
}


@pytest.mark.parametrize("matter", ADVICE)
def test_the_option_that_a_message_advises_does_what_it_says(panel, matter):
    make, words, advice, carried_out, expected = ADVICE[matter]
    first = f"{save(make())} {words}"
    printed, before = panel(first)
    assert advice in " ".join(printed.split())
    assert before is None or not expected.items() <= before.items()
    if "--responded" in (carried_out or advice):
        first = first.replace("--responded u", "")
    assert expected.items() <= panel(f"{first} {carried_out or advice}")[1].items()


@pytest.mark.parametrize("stated", ["", "--rotation 4"])
def test_the_tenure_column_that_a_rotating_panel_asks_for_can_be_named(panel, stated):
    rows = rotating(earlier=3, cohort=200).drop(columns=["quit", "rotation_group"])
    printed, _ = panel(f"{save(rows.drop(columns='tenure'))} {stated}")
    assert (
        "Use --set rotation.waves=4, and name the column that counts each person's waves with --set rotation.tenure=…"
        in printed
    )
    _, table = panel(f"{save(rows)} {stated} --set rotation.waves=4 --set rotation.tenure=tenure")
    assert table["of_which_by_design"][1] == 200
