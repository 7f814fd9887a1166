"""Steps that a signal must not cut in two."""

import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Ctrl-C and a request to stop take effect after the block."""
    if threading.current_thread() is not threading.main_thread():  # which alone gets signals
        yield
        return
    heard: list[int] = []

    def pass_on() -> None:
        if heard:
            signal.raise_signal(heard[0])

    with ExitStack() as after:
        after.callback(pass_on)
        # The command line listens here, and would end a process that is slow to stop.
        after.callback(signal.set_wakeup_fd, signal.set_wakeup_fd(-1))
        for number in (signal.SIGINT, signal.SIGTERM):
            if signal.getsignal(number) is not None:  # which is a handler that cannot be put back
                own = signal.signal(number, lambda each, _: heard.append(each))
                after.callback(signal.signal, number, own)
        yield
