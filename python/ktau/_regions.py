# SPDX-License-Identifier: MIT
"""Regions as context managers and as decorators."""
from __future__ import annotations

import functools
import inspect
import types
from collections.abc import AsyncGenerator, Callable, Generator
from typing import Any, TypeVar, cast, overload

from . import _ktau

_Function = TypeVar("_Function", bound=Callable[..., Any])


class Region(_ktau.Scope):
    """One name is one region. Threads may share the object, and its blocks may nest."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.name = name

    def __reduce__(self) -> tuple[type[Region], tuple[str]]:
        return Region, (self.name,)

    def __call__(self, function: _Function) -> _Function:
        """Make each call of the function one of the region; of a generator, each resumption."""
        if isinstance(function, (staticmethod, classmethod)):
            return cast(_Function, type(function)(self(function.__func__)))
        if isinstance(function, type) or not callable(function):
            raise TypeError(f"a region decorates functions and methods, and {function!r} is none")
        if inspect.isasyncgenfunction(function):
            wrapper = _wrap_async_generator(self, function)
        elif inspect.iscoroutinefunction(function):
            wrapper = _wrap_coroutine(self, function)
        elif inspect.isgeneratorfunction(function):
            wrapper = _wrap_generator(self, function)
        else:
            wrapper = _wrap_function(self, function)
        return cast(_Function, functools.update_wrapper(wrapper, function))


@overload
def region(name: str) -> Region:
    ...


@overload
def region(name: _Function) -> _Function:
    ...


def region(name: Any) -> Any:
    """Give a region, for a "with" block or as a decorator.

    As a bare decorator it takes the function's qualified name.
    """
    function = getattr(name, "__func__", name)
    if not callable(function):
        return Region(name)
    return Region(getattr(function, "__qualname__", type(function).__qualname__))(name)


class _Steps(Generator[Any, Any, Any]):
    """Passes everything on to a generator or a coroutine, with the region open while that runs."""

    def __init__(self, scope: Region, steps: Any) -> None:
        self._scope = scope
        self._steps = steps

    def send(self, value: Any) -> Any:
        with self._scope:
            return self._steps.send(value)

    def throw(self, *exception: Any) -> Any:
        with self._scope:
            # The form with three arguments, which Python may use here, is deprecated.
            return self._steps.throw(exception[1] if len(exception) > 1 else exception[0])

    def close(self) -> None:
        with self._scope:
            self._steps.close()

    def __await__(self) -> _Steps:
        return self


def _wrap_function(scope: Region, function: Callable[..., Any]) -> Callable[..., Any]:
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        with scope:
            return function(*args, **kwargs)
    return wrapper


def _wrap_generator(scope: Region, function: Callable[..., Any]) -> Callable[..., Any]:
    def wrapper(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        return (yield from _Steps(scope, function(*args, **kwargs)))

    flags = getattr(getattr(function, "__code__", None), "co_flags", 0)
    return types.coroutine(wrapper) if flags & inspect.CO_ITERABLE_COROUTINE else wrapper


def _wrap_coroutine(scope: Region, function: Callable[..., Any]) -> Callable[..., Any]:
    async def wrapper(*args: Any, **kwargs: Any) -> Any:
        return await _Steps(scope, function(*args, **kwargs))
    return wrapper


def _wrap_async_generator(scope: Region, function: Callable[..., Any]) -> Callable[..., Any]:
    async def wrapper(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        generator = function(*args, **kwargs)
        step = generator.asend(None)
        while True:
            try:
                item = await _Steps(scope, step)
            except StopAsyncIteration:
                return
            try:
                sent = yield item
            except BaseException as error:
                step = generator.athrow(error)
            else:
                step = generator.asend(sent)
    return wrapper
