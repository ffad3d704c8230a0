"""Checking what users pass, so that a wrong type or range is a `StochnetError`."""

import os
from collections.abc import Callable, Iterator
from functools import wraps
from typing import Any, cast

from pydantic import ConfigDict, ValidationError, validate_call

from .errors import StochnetError

PathLike = str | os.PathLike[str]


def checked[Function: Callable[..., Any]](function: Function) -> Function:
    """The function, with its arguments checked against their annotations."""
    validated = validate_call(config=ConfigDict(arbitrary_types_allowed=True, defer_build=True))(function)
    names = function.__code__.co_varnames

    @wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        try:
            return validated(*arguments, **keywords)
        except ValidationError as error:
            if error.title != function.__qualname__:
                raise
            place = error.errors()[0]["loc"][0]
            raise refusal(names[place] if isinstance(place, int) else place, error) from None

    return cast(Function, call)


def refusal(name: str, error: ValidationError) -> StochnetError:
    fault = error.errors()[0]
    value = (
        repr(fault["input"]) if isinstance(fault["input"], str | int | float | None) else type(fault["input"]).__name__
    )
    if fault["msg"].startswith("Input should"):
        return StochnetError(f"{name} is {value}, and{fault['msg'].removeprefix('Input')}.")
    return StochnetError(f"{name}: {fault['msg'].removeprefix('Value error, ')}.")


def listed(items: Any) -> list[Any]:
    """One item or several, as a list."""
    return list(items) if isinstance(items, list | tuple | set | Iterator) else [items]
