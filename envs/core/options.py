"""A helpful refusal of an option that an env does not have."""

import difflib
import functools
import inspect
from collections.abc import Callable, Collection
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])


def names_its_options(
    *receivers: Callable[..., Any], hidden: Collection[str] = ()
) -> Callable[[Function], Function]:
    """Makes a function list its options when it gets an unknown one, and name no inner class.

    Args:
        *receivers: The classes or functions that it passes its `**options` on to.
        hidden: Their parameters that are no options.
    """

    def decorate(function: Function) -> Function:
        takers: list[Callable[..., Any]] = [function, *receivers]
        known = {
            name: None
            for each in takers
            for name, parameter in inspect.signature(each).parameters.items()
            if name not in ("self", *hidden) and parameter.kind is not parameter.VAR_KEYWORD
        }

        @functools.wraps(function)
        def checked(*arguments: Any, **options: Any) -> Any:
            for name in (name for name in options if name not in known):
                close = difflib.get_close_matches(name, known, n=1)
                advice = f"; did you mean {close[0]!r}?" if close else "."
                # A TypeError, as for any unexpected keyword: SB3 and Gymnasium catch that.
                raise TypeError(
                    f"unknown option {name!r}{advice} The options are {', '.join(known)}."
                )
            return function(*arguments, **options)

        return cast(Function, checked)

    return decorate
