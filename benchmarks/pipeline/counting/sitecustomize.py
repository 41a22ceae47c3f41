"""Counts a daemon's file operations under COUNTED_FOLDER, in a file of COUNTS_FOLDER.

An operation opens, lists, renames, creates or deletes. An audit hook would slow everything else.
"""

import builtins
import mmap
import os

_FOLDER = os.environ["COUNTED_FOLDER"]
_open = builtins.open


def _start():
    global _count
    with _open(f"{os.environ['COUNTS_FOLDER']}/{os.getpid()}", "w+b") as file:
        file.truncate(8)
        _count = memoryview(mmap.mmap(file.fileno(), 8)).cast("q")


def _counted(function):
    def call(*arguments, **options):
        # An opener calls os.open, which counts.
        if arguments and "opener" not in options and str(arguments[0]).startswith(_FOLDER):
            _count[0] += 1
        return function(*arguments, **options)

    return call


_start()
os.register_at_fork(after_in_child=_start)
builtins.open = _counted(builtins.open)
for _name in ("open", "listdir", "rename", "unlink", "mkdir", "rmdir"):
    setattr(os, _name, _counted(getattr(os, _name)))
