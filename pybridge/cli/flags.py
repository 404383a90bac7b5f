"""Declared options as flags: their names, their help, and the values that they give. No flag has a default here."""

import json
import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import click

from pybridge.declarations import TABLES, Option, find_option, options_of
from pybridge.declarations.analysis import alternatives, items_of, leaves_of, shape_of
from pybridge.errors import InputError
from pybridge.literals import toml_literal
from pybridge.options import Options, parse_toml

_SYNONYMS = {"--weight": "--weights", "--weights": "--weight"}
_SECTIONS = {"panel": "Making the file a panel", "reading": "Reading the file"}


class Flag(click.Option):
    """A flag that refuses a second value unless it takes several, and knows its section of the help."""

    def __init__(self, names: Sequence[str], help: str, *, section: str = "Options", several: bool = False, **how: Any):
        super().__init__(names, help=help, multiple=not how.get("is_flag"), **how)
        self.section = section
        self.several = several

    def process_value(self, ctx: click.Context, value: Any) -> Any:
        values = super().process_value(ctx, value)
        if self.several or not isinstance(values, tuple):
            return values
        if len(values) > 1:
            raise InputError(f"{self.opts[0]} takes one value, and was given {len(values)}. Give it once.")
        return values[0] if values else None

    def get_help_record(self, ctx: click.Context) -> tuple[str, str]:
        """Give the flag's line of help without its synonyms, which would double the width."""
        name = " / ".join([self.opts[0], *self.secondary_opts[:1]])
        return f"{name} {self.metavar or ''}".strip(), self.help or ""


class Command(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        flags = [flag for flag in self.params if isinstance(flag, Flag)]
        for section in dict.fromkeys(flag.section for flag in flags):
            with formatter.section(section):
                formatter.write_dl([flag.get_help_record(ctx) for flag in flags if flag.section == section], 26)


def flags_for(*tables: str) -> list[Flag]:
    """Make the flags of some tables of options. Where two would share a name, the earlier table's has it."""
    flags: list[Flag] = []
    for table in tables:
        taken = {name for flag in flags for name in flag.opts}
        options = [option for option in options_of(TABLES[table]).values() if has_flag(option)]
        for option in sorted(options, key=lambda option: option.advanced):
            first, *synonyms = _names(table, option)
            if first not in taken:
                flags.append(_flag(table, option, [first, *(name for name in synonyms if name not in taken)]))
    return flags


def has_flag(option: Option) -> bool:
    """Say whether an option fits a flag. A table of tables, such as a derived variable, needs --set or a study."""
    return not any(isinstance(leaf, type) and issubclass(leaf, Options) for leaf in leaves_of(option.annotation))


def _names(table: str, option: Option) -> list[str]:
    """List a flag's spellings, such as --treatment and --treatments. --wave is kept for the panel's wave column."""
    names = [f"--{option.flag}", f"--{option.name.replace('_', '-')}"]
    if table != "panel":
        names = ["--at-wave" if name == "--wave" else name for name in names]
    return list(dict.fromkeys(names + [_SYNONYMS[name] for name in names if name in _SYNONYMS]))


def _flag(table: str, option: Option, names: list[str]) -> Flag:
    section = _SECTIONS.get(table, option.section or ("Further options" if option.advanced else "Options"))
    key = f"{table}__{option.name}"
    if option.shape == "switch":
        switch = f"{names[0]}/--no-{names[0][2:]}" if option.default is not False else names[0]
        return Flag([switch, key], option.help, section=section, is_flag=True, default=None)
    several = option.shape != "value"
    return Flag([*names, key], _help(option), section=section, several=several, metavar=placeholder(option))


def _help(option: Option) -> str:
    sentences = [option.help]
    if option.choices:
        sentences.append(f"[{' | '.join(map(str, option.choices))}]")
    if option.shape != "value":
        sentences.append("May be repeated.")
    elif option.default not in (None, ""):
        sentences.append(f"Default: {option.default}.")
    return " ".join(sentences)


def placeholder(option: Option) -> str:
    """Give what stands for the flag's value in its help."""
    if option.shape == "table":
        key = "COLUMN" if option.picks == "column" else "NAME"
        inner = shape_of(items_of(option.annotation)[0])
        return f"{key}:GROUP=N" if inner == "table" else f"{key}=VALUE{',…' * (inner == 'list')}"
    if option.picks:
        return option.picks.upper()
    return "N" if set(leaves_of(option.annotation)) <= {int, float} else "VALUE"


def values_of(table: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Collect the options of one table that a command's flags gave."""
    values = {}
    for name, option in options_of(TABLES[table]).items():
        given = arguments.get(f"{table}__{name}")
        if given not in (None, ()):
            values[name] = _table(option, given) if option.shape == "table" else given
    return values


def _table(option: Option, entries: Sequence[str]) -> Any:
    """Parse KEY=VALUE, KEY=VALUE,VALUE or KEY:KEY=VALUE, as the option's type has it. A file's name passes as is."""
    if len(entries) == 1 and "=" not in entries[0] and str in alternatives(option.annotation):
        return entries[0]
    inner = shape_of(items_of(option.annotation)[0])
    table: dict[str, Any] = {}
    for given in entries:
        entry = given if "=" in given or option.entry_default is None else f"{given}={option.entry_default}"
        if not (parts := re.fullmatch(r"(.+?):(.+)=(.+)" if inner == "table" else r"(.+?)=(.*)", entry, re.DOTALL)):
            raise InputError(f"--{option.flag} takes {placeholder(option)}, not '{entry}'.")
        if inner == "list":
            table.setdefault(parts[1], []).extend(item.strip() for item in parts[2].split(",") if item.strip())
            continue
        holder = table.setdefault(parts[1], {}) if inner == "table" else table
        *_, key, value = parts.groups()
        if key in holder:
            raise InputError(f"--{option.flag} gives {key} two values. Give it one.")
        holder[key] = value
    return table


def settings(entries: Iterable[str]) -> dict[str, Any]:
    """Parse the values of --set. Each is a line of TOML; but shells strip quotes, so text may go without."""
    lines = []
    for entry in entries:
        key, equals, value = entry.partition("=")
        if not equals:
            raise InputError(f"--set takes KEY=VALUE, not '{entry}'.")
        is_toml = re.match(r"""\s*([\[{"']|(true|false|inf|[-+]?[\d.]+(e-?\d+)?)\s*$)""", value)
        lines.append(f"{key} = {value if is_toml else json.dumps(value.strip(), ensure_ascii=False)}")
    return parse_toml("\n".join(lines).encode(), "--set")


def as_flag(address: str, value: object) -> str:
    """Spell an option as the shell has it."""
    table, _, name = address.partition(".")
    option = find_option(address)
    if option is None or not has_flag(option):
        is_word = isinstance(value, str) and value.isidentifier()
        return "--set " + shell_word(f"{name}={'…' if value is None else value if is_word else toml_literal(value)}")
    flag = _names(table, option)[0]
    if option.shape == "switch":
        return f"--no-{flag[2:]}" if value is False else flag
    return " ".join(f"{flag} {shell_word(entry)}" for entry in _entries(value)) or flag


def _entries(value: object) -> list[str]:
    """Give the words that would follow a value's flag, one for each time that the flag is given."""
    if not isinstance(value, dict):
        return [] if value is None else list(map(str, value if isinstance(value, list | tuple) else [value]))
    entries = []
    for key, item in value.items():
        if isinstance(item, dict):
            entries += [f"{key}:{entry}" for entry in _entries(item)]
        else:
            entries.append(f"{key}={','.join(_entries(item))}")
    return entries


def shell_word(word: str) -> str:
    """Quote a word if it needs it: in double quotes, which Windows knows too, unless a shell would act within them."""
    if re.fullmatch(r"[\w.,:=/+…-]+", word):
        return word
    return shlex.quote(word) if re.search(r'["$`!\\]', word) else f'"{word}"'
