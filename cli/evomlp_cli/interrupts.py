"""Makes Ctrl-C end a command wherever it lands.

Compiled code, such as an import or Matplotlib's, may turn the KeyboardInterrupt into another error.
In a finalizer, Python prints it and goes on.
"""

import _thread
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_SECONDS_TO_LEAVE_A_FINALIZER = 0.05


@contextmanager
def interruptible() -> Iterator[None]:
    """Raises KeyboardInterrupt for any error that follows Ctrl-C, and repeats a lost one."""
    is_main_thread = threading.current_thread() is threading.main_thread()
    if not is_main_thread or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield  # Ctrl-C is not ours to handle, as in a job in the background.
        return
    was_pressed = False
    usual_hook = sys.unraisablehook

    def on_ctrl_c(*_: object) -> None:
        nonlocal was_pressed
        was_pressed = True
        raise KeyboardInterrupt

    def on_lost_error(lost: "sys.UnraisableHookArgs") -> None:
        if lost.exc_type is KeyboardInterrupt:
            timer = threading.Timer(_SECONDS_TO_LEAVE_A_FINALIZER, _thread.interrupt_main)
            timer.daemon = True
            timer.start()
        else:
            usual_hook(lost)

    signal.signal(signal.SIGINT, on_ctrl_c)
    sys.unraisablehook = on_lost_error
    try:
        yield
    except Exception as error:
        if was_pressed:
            raise KeyboardInterrupt from error
        raise
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        sys.unraisablehook = usual_hook
