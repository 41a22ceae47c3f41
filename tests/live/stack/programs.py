"""Finding the programs that the stack runs."""

import os
import shutil
import sysconfig


def system_program(name, package, folders=None):
    """Find a program in `folders`, or else on the path."""
    if folders is None:
        folders = [*os.get_exec_path(), "/usr/sbin"]
    if path := shutil.which(name, path=os.pathsep.join(map(str, folders))):
        return path
    raise FileNotFoundError(f"{name} is missing: install {package}, as listed in bindep.txt")


def python_program(name, distribution):
    """Find a script in pytest's own environment, where the plugin under test is installed."""
    scripts = sysconfig.get_path("scripts")
    if path := shutil.which(name, path=scripts):
        return path
    raise FileNotFoundError(f"{name} is missing from {scripts}: pip install {distribution}")
