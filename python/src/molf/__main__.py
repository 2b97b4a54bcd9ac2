"""Runs the molf command that the package contains: python -m molf --help."""

import os
import signal
import subprocess
import sys

from ._worker import find_binary

_command = [find_binary(), *sys.argv[1:]]
if sys.platform != "win32":
    os.execv(_command[0], _command)
signal.signal(signal.SIGINT, lambda *_: None)  # the command handles Ctrl-C, and saves the best model so far
sys.exit(subprocess.call(_command))
