"""The shell as a long-lived child. src/cli/shell/channel.h describes the protocol."""

from __future__ import annotations

import contextlib
import os
import selectors
import signal
import socket
import struct
import subprocess
import threading
import weakref
from collections.abc import Callable, Sequence

from ._command import Outcome, end, refusal, start
from ._errors import Error, UsageError

_SECONDS_BETWEEN_LOOKS = 0.05
_MOST_READ = 1 << 20


def _message(words: Sequence[str]) -> bytes:
    if any("\0" in word for word in words):
        raise UsageError("an argument holds a NUL character")
    joined = b"".join(os.fsencode(word) + b"\0" for word in words)
    return struct.pack("=I", len(joined)) + joined


def _release(process: subprocess.Popen[bytes], channel: socket.socket, owner: int) -> None:
    if os.getpid() == owner:
        with process, channel:
            end(process)


class Child:
    """Loads, and then runs one command at a time.

    It keeps inside `roots`, if there are any. `check` is called now and then during each wait, and
    may raise to cancel it, as Ctrl-C does.
    """

    def __init__(
        self, words: list[str], roots: Sequence[str] = (), check: Callable[[], None] = lambda: None
    ):
        first = _message(roots)
        self._check, self._owner, self._lock = check, os.getpid(), threading.RLock()
        self._channel, theirs = socket.socketpair()
        with theirs, contextlib.ExitStack() as on_failure:
            on_failure.callback(self._channel.close)
            # In a session of its own, a Ctrl-C that is meant for other code does not reach it.
            self._process = start(
                ["shell", *words],
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env={**os.environ, "GPUSCOPE_CHANNEL": str(theirs.fileno())},
                start_new_session=True,
            )
            self._release = weakref.finalize(
                self, _release, self._process, self._channel, self._owner
            )
            on_failure.callback(self.close)
            theirs.close()
            self._load(first)
            on_failure.pop_all()
        self._why_closed = "the profile is closed"

    @property
    def closed(self) -> bool:
        return not self._release.alive

    def close(self) -> None:
        if os.getpid() == self._owner:
            self._process.terminate()  # which ends another thread's wait
            with self._lock:
                self._release()

    def ask(self, words: list[str]) -> Outcome:
        if os.getpid() != self._owner:
            raise Error("a Profile does not survive fork; open the captures again in this process")
        message = _message([os.getcwd(), *words])
        with self._lock:
            if self.closed:
                raise Error(self._why_closed)
            recover = self.close  # with a message half sent, no more can follow
            try:
                self._send(message, follows_a_status=True)
                recover = self._cancel
                outcome = self._wait(self._check)
            except BaseException:
                recover()
                raise
            if not self._has_status():
                raise self._death(outcome)
            return outcome

    def _load(self, first: bytes) -> None:
        self._send(first, follows_a_status=False)
        outcome = self._wait(self._check)
        if self._has_status():
            return
        if outcome.status == 0:
            raise Error("the gpuscope program is older than this package")
        raise refusal("shell", outcome)

    # A status stays unread until the next command, so an interrupt can never lose it.
    def _peek(self) -> bytes:
        try:
            return self._channel.recv(1, socket.MSG_PEEK)
        except ConnectionError:
            return b""

    def _has_status(self) -> bool:
        return self._process.returncode is None and bool(self._peek())

    def _send(self, message: bytes, follows_a_status: bool) -> None:
        with contextlib.suppress(ConnectionError):  # the wait finds out why
            if follows_a_status:
                self._channel.recv(1)
            self._channel.sendall(message, socket.MSG_NOSIGNAL)

    def _wait(self, meanwhile: Callable[[], None]) -> Outcome:
        """For a command's status, or else the child's own."""
        output, messages = bytearray(), bytearray()
        assert self._process.stdout and self._process.stderr
        with selectors.DefaultSelector() as selector:
            selector.register(self._channel, selectors.EVENT_READ)
            selector.register(self._process.stdout, selectors.EVENT_READ, output)
            selector.register(self._process.stderr, selectors.EVENT_READ, messages)
            status = None
            while (ready := selector.select(_SECONDS_BETWEEN_LOOKS * (status is None))) or (
                status is None
            ):
                for key, _ in ready:
                    if key.data is None:
                        status = self._peek()[0] if self._peek() else self._process.wait()
                    elif chunk := os.read(key.fd, _MOST_READ):
                        key.data.extend(chunk)
                        continue
                    selector.unregister(key.fileobj)
                if status is None:
                    meanwhile()
        return Outcome(status, output, messages.decode(errors="replace"))

    def _cancel(self) -> None:
        """The signal is repeated, since one that comes before the command starts is lost."""
        try:
            self._wait(lambda: self._process.send_signal(signal.SIGINT))
        except BaseException:
            self.close()
            raise

    def _death(self, outcome: Outcome) -> Error:
        self.close()
        hint = ", as when memory runs out" if outcome.status == -signal.SIGKILL else ""
        self._why_closed = (
            f"the process that held the profile is gone ({refusal('shell', outcome)}{hint}); "
            "open the captures again"
        )
        return Error(self._why_closed, outcome.status)
