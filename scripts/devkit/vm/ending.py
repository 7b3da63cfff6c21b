# SPDX-License-Identifier: MIT
"""Ends the machine early, once the guest has handed over what it still holds."""

import contextlib
import signal
from collections.abc import Callable
from types import FrameType, TracebackType
from typing import NoReturn

# For a guest that hangs.
_GRACE_SECONDS = 10
_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGALRM)


class Signalled(BaseException):
    def __init__(self, number: int) -> None:
        self.number = number


def _handle_signals(handler: Callable[[int, FrameType | None], None] | signal.Handlers) -> None:
    for number in _SIGNALS:
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, handler)


def _give_up(cause: BaseException) -> NoReturn:
    # A second signal must not cut the clean-up short.
    _handle_signals(signal.SIG_IGN)
    raise cause


def raise_on_signals() -> None:
    _handle_signals(lambda number, _frame: _give_up(Signalled(number)))


class Stopper:
    """Puts a signal, the time-out or an error off until the command has been killed.

    The guest then sends the rest of its output, and stores the pages of its shared mappings.
    """

    def __init__(self, kill_command: Callable[[], object], timeout: float | None) -> None:
        self.command_runs = False
        self._kill_command = kill_command
        self._timeout = timeout
        self._cause: BaseException | None = None

    def __enter__(self) -> "Stopper":
        _handle_signals(self._on_signal)
        signal.setitimer(signal.ITIMER_REAL, self._timeout or 0)
        return self

    def __exit__(
        self,
        _kind: type[BaseException] | None,
        error: BaseException | None,
        _traceback: TracebackType | None,
    ) -> None:
        signal.setitimer(signal.ITIMER_REAL, 0)
        if cause := self._cause or error:
            _give_up(cause)
        raise_on_signals()

    def stop(self, cause: BaseException) -> None:
        if not self.command_runs:
            _give_up(cause)
        if not self._cause:
            self._cause = cause
            signal.setitimer(signal.ITIMER_REAL, _GRACE_SECONDS)
            with contextlib.suppress(OSError):
                self._kill_command()

    def _on_signal(self, number: int, _frame: FrameType | None) -> None:
        if self._cause and number in (signal.SIGALRM, signal.SIGINT):
            _give_up(self._cause)
        self.stop(Signalled(number))
