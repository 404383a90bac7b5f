"""What a declaration holds, and an option as the interfaces see it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum
from functools import cache, cached_property
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pybridge.options import Options, Picks

#: The hints of a field that `option` did not declare, as in a recipe's inner tables.
_NO_HINTS = {"picks": None, "flag": "", "section": "", "advanced": False, "accepts": "", "entry_default": None}


class Question(Enum):
    """What the user wants to know. Menus group the analyses by it."""

    WHY = "Why do people drop out?"
    WHO = "Who will miss the next wave?"
    FIELD = "What do we do in the field?"
    RELEASE = "What do we publish?"
    ROBUST = "Does attrition bias my finding?"


@dataclass(frozen=True, kw_only=True)
class Analysis:
    """One analysis, as every interface needs to know it."""

    #: The name of its command, and of its table in a study file.
    name: str
    #: Its name in Python, and in R unless `r_function` gives another.
    function: str
    r_function: str = ""
    title: str
    question: Question
    #: Its place among the analyses of that question.
    place: int = 0
    #: One sentence that says what it does.
    summary: str
    options: type[Options]
    #: The options that follow the data without being named.
    positional: tuple[str, ...] = ()
    #: Whether it takes a plain table as well as a panel.
    takes_table: bool = False
    #: Whether it takes other panels to learn from.
    takes_sources: bool = False
    #: Whether it takes so long that the explorer waits for a button before it runs.
    slow: bool = False
    #: The module with its `run(request, options)`; by default the one of its name in `pybridge.studies`.
    module: str = ""
    #: The class of its result, in that module.
    result: str
    #: What the result holds, in a sentence or two.
    returns: str
    #: A simulated data set, and options that work on it. The help shows them, and the tests run them.
    example_data: str = "gip"
    example: Mapping[str, Any] = field(default_factory=dict)

    @cached_property
    def home(self) -> str:
        return self.module or f"pybridge.studies.{self.name}"


@dataclass(frozen=True)
class Option:
    """One option of an analysis. `pybridge.options.option` explains the fields."""

    name: str
    title: str
    help: str
    #: None if it is required.
    default: Any
    required: bool
    annotation: Any
    picks: Picks | None
    flag: str
    section: str
    advanced: bool
    accepts: str
    entry_default: Any

    @cached_property
    def shape(self) -> Literal["switch", "value", "list", "table"]:
        return shape_of(self.annotation)

    @cached_property
    def choices(self) -> tuple[Any, ...]:
        """The values that it, or each of its items, may take; empty unless they are all listed."""
        leaves = leaves_of(self.annotation)
        if any(get_origin(leaf) is not Literal for leaf in leaves):
            return ()
        return tuple(choice for leaf in leaves for choice in get_args(leaf))


@cache
def options_of(options: type[Options]) -> dict[str, Option]:
    """Give a class's options by name: its own first, then those that it inherits."""
    declared = {}
    for name in sorted(options.model_fields, key=lambda name: name not in options.__annotations__):
        info = options.model_fields[name]
        hints: Any = info.json_schema_extra or _NO_HINTS
        declared[name] = Option(
            name=name,
            title=info.title or "",
            help=info.description or "",
            default=None if info.is_required() else info.default,
            required=info.is_required(),
            annotation=info.annotation,
            picks=hints["picks"],
            flag=hints["flag"] or name.replace("_", "-"),
            section=hints["section"],
            advanced=hints["advanced"],
            accepts=hints["accepts"],
            entry_default=hints["entry_default"],
        )
    return declared


def alternatives(annotation: Any) -> list[Any]:
    """List the types that a union allows, apart from None, without their validators."""
    if get_origin(annotation) is Annotated:
        return alternatives(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType):
        return [each for member in get_args(annotation) for each in alternatives(member)]
    return [] if annotation is NoneType else [annotation]


def shape_of(annotation: Any) -> Literal["switch", "value", "list", "table"]:
    containers = {get_origin(each) for each in alternatives(annotation)}
    if dict in containers:
        return "table"
    if containers & {list, tuple}:
        return "list"
    return "switch" if alternatives(annotation) == [bool] else "value"


def items_of(annotation: Any) -> list[Any]:
    """List the types of a list's items, or of a table's values."""
    return [get_args(each)[-1] for each in alternatives(annotation) if get_origin(each) in (list, dict)]


def leaves_of(annotation: Any) -> list[Any]:
    """List the types at the bottom of any nesting of lists and tables."""
    own = [each for each in alternatives(annotation) if get_origin(each) not in (list, dict)]
    return own + [leaf for item in items_of(annotation) for leaf in leaves_of(item)]
