"""Where the frozen build starts."""

import multiprocessing
import os
import sys

from animawake.cli import main

# A model download starts multiprocessing's resource tracker, which runs this executable with Python's own options.
multiprocessing.freeze_support()

# PyInstaller points the loader at the bundle's libraries, which would break git, or a command of the user's.
# Another process of ours sets itself up afresh.
os.environ["PYINSTALLER_RESET_ENVIRONMENT"] = "1"
if sys.platform == "linux":
    os.environ["LD_LIBRARY_PATH"] = os.environ.pop("LD_LIBRARY_PATH_ORIG", "")

main()
