"""Borrow the process's global state safely, however many threads call specgate at once."""

import os
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cache, wraps
from typing import Any, ParamSpec, TextIO, TypeAlias, TypeVar

P = ParamSpec("P")
R = TypeVar("R")
Context: TypeAlias = Callable[[], AbstractContextManager[Any]]

# Held by the thread that has changed what cannot be shared: `sys.modules`, a network's hooks and
# mode, PyTorch's generator, or matplotlib's settings. One lock for them all cannot deadlock.
EXCLUSIVE = threading.RLock()


def shared(change: Context) -> Context:
    """A change that the first thread to enter makes, and the last one to leave undoes.

    If each thread restored what it had found, the second would restore the first one's change.
    """
    lock, undo = threading.Lock(), ExitStack()
    inside, value = 0, None

    @contextmanager
    def entered() -> Iterator[Any]:
        nonlocal inside, value
        with lock:
            if not inside:
                value = undo.enter_context(change())
            inside += 1
        try:
            yield value
        finally:
            with lock:
                inside -= 1
                if not inside:
                    undo.close()

    return entered


@shared
@contextmanager
def one_blas_thread() -> Iterator[None]:
    """For work that alternates with PyTorch's, which idle BLAS threads slow down by spinning."""
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1, "blas"):
        yield


class _Thread(threading.local):
    silent = False


_this_thread = _Thread()


class _MatchesWhenSilent(type):
    def __subclasscheck__(cls, category: type) -> bool:
        return _this_thread.silent


class _WarningInSilence(Warning, metaclass=_MatchesWhenSilent):
    """As a filter's category, it matches every warning of a silenced thread, and no other."""


@shared
@contextmanager
def keeping_warning_filters() -> Iterator[None]:
    """Libraries use `catch_warnings`, which leaves their filters behind when threads overlap."""
    before = warnings.filters
    warnings.filters = list(before)
    try:
        yield
    finally:
        warnings.filters = before


def keeps_warning_filters(function: Callable[P, R]) -> Callable[P, R]:
    """For each function that users call."""

    @wraps(function)
    def call(*arguments: P.args, **keywords: P.kwargs) -> R:
        with keeping_warning_filters():
            return function(*arguments, **keywords)

    return call


@contextmanager
def silenced() -> Iterator[None]:
    """Drop what this thread prints or warns: a descriptor is called many thousands of times."""
    was_silent, _this_thread.silent = _this_thread.silent, True
    try:
        with keeping_warning_filters(), _streams_by_thread() as folder:
            warnings.simplefilter("ignore", _WarningInSilence)
            try:
                yield
            finally:
                os.chdir(folder)  # if the user's code has moved
    finally:
        _this_thread.silent = was_silent


class _Stream:
    """Stands in for stdout or stderr, and leads nowhere in a silenced thread."""

    def __init__(self, real: TextIO) -> None:
        self._real = real

    def __getattr__(self, name: str) -> Any:
        if not _this_thread.silent:
            return getattr(self._real, name)
        if _nowhere().closed:  # by the user's code
            _nowhere.cache_clear()
        return getattr(_nowhere(), name)


@shared
@contextmanager
def _streams_by_thread() -> Iterator[str]:
    """Yields the working directory, as it was before any user's code ran."""
    streams = sys.stdout, sys.stderr
    sys.stdout, sys.stderr = map(_Stream, streams)
    try:
        yield os.getcwd()  # noqa: PTH109
    finally:
        sys.stdout, sys.stderr = streams


@cache
def _nowhere() -> TextIO:
    """Opened once, since that takes as long as a quick descriptor does."""
    return open(os.open(os.devnull, os.O_WRONLY), "w", errors="replace", closefd=False)
