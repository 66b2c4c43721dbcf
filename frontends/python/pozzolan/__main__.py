"""The `pozzolan` command, which is also `python -m pozzolan`."""

import signal
import sys

from . import _native


def main() -> None:
    """Runs the command on this process's arguments, and exits with its status."""
    # The command never returns to the interpreter, whose own handler would wait for that.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.exit(_native.command(sys.argv))


if __name__ == "__main__":
    main()
