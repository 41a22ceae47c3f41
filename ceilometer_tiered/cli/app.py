"""The application: its commands, its logging, and how it fails."""

import argparse
import inspect
import logging
import sys
from collections.abc import Sequence
from importlib import metadata
from typing import Any

from cliff import app, command, commandmanager, help

from ceilometer_tiered.cli.doctor import RunDoctor
from ceilometer_tiered.cli.enable import Disable, Enable
from ceilometer_tiered.cli.output import Command
from ceilometer_tiered.cli.suspend import ResumeAgents, SuspendAgents
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.core.text import printable

_COMMANDS: dict[str, type[command.Command]] = {
    "agent resume": ResumeAgents,
    "agent suspend": SuspendAgents,
    "disable": Disable,
    "doctor": RunDoctor,
    "enable": Enable,
}
_PYTHON_FOR_ANALYTICS = (3, 11)
_OUR_LOGGERS = ("analytics", "ceilometer_tiered", "tierctl")


class Tierctl(app.App):
    NAME = "tierctl"
    LOG = logging.getLogger(NAME)

    def __init__(self, argv: Sequence[str]) -> None:
        distribution, known = metadata.distribution("ceilometer-tiered"), dict(_COMMANDS)
        # A node's own commands load nothing else.
        if not {" ".join(argv[:1]), " ".join(argv[:2])} & known.keys():
            for entry in distribution.entry_points.select(group="ceilometer_tiered.commands"):
                known |= entry.load()
        # With a namespace, it would read every installed package's entry points.
        commands = commandmanager.CommandManager("")
        for name, factory in known.items():
            commands.add_command(name, factory)
        super().__init__(
            "Ceilometer's exact samples for less, and faster polls where series change.",
            distribution.version,
            commands,
            deferred_help=True,
        )
        # Only now, since cliff has just added its own.
        commands.add_command("help", Help)

    def print_help_if_requested(self) -> None:
        if self.options.deferred_help:
            print_help(self)
            self.parser.exit()

    def build_option_parser(
        self,
        description: str | None,
        version: str | None,
        argparse_kwargs: dict[str, Any] | None = None,
    ) -> argparse.ArgumentParser:
        # Otherwise replay's --log would be taken as short for --log-file.
        options = {"allow_abbrev": False, "prog": self.NAME}
        parser = super().build_option_parser(description, version, options)
        for action in parser._actions:
            if isinstance(action, argparse._VersionAction):
                action.version = f"{self.NAME} {version}"
        return parser

    def run(self, argv: list[str]) -> int:
        root = logging.getLogger()
        handlers, level = root.handlers[:], root.level
        try:
            return super().run(argv)
        finally:
            root.handlers[:] = handlers
            root.setLevel(level)

    def configure_logging(self) -> None:
        super().configure_logging()
        root = logging.getLogger()
        root.handlers[-1].setFormatter(_Console())
        # numba alone would make thousands of debug records.
        root.setLevel(logging.WARNING)
        for name in _OUR_LOGGERS:
            logging.getLogger(name).setLevel(logging.DEBUG)

    def run_subcommand(self, argv: list[str]) -> int:
        try:
            self.command_manager.find_command(argv)
        except ValueError:
            known = sorted(name for name, _ in self.command_manager if name.startswith(argv[0]))
            close = ", ".join(known or self.get_fuzzy_matches(argv[0]))
            self.LOG.error("%r is not a command. Try: %s", " ".join(argv[:2]), close)
            return 2
        return super().run_subcommand(argv)


def print_help(application: app.App) -> None:
    """cliff's own makes an instance of each command, which takes longer than all the rest."""
    commands = dict(application.command_manager)
    width = max(map(len, commands))
    application.parser.print_help(application.stdout)
    print("\nCommands:", file=application.stdout)
    for name in sorted(commands):
        summary = (inspect.getdoc(commands[name].load()) or "").partition("\n")[0]
        print(f"  {name:<{width}}  {summary.rstrip('.')}", file=application.stdout)


class Help(Command, help.HelpCommand):
    """Show a command's options, or list the commands."""

    def take_action(self, parsed_args: argparse.Namespace) -> int:
        if parsed_args.cmd:
            return super().take_action(parsed_args)
        print_help(self.app)
        return 0


class _Console(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        text = _describe(record.msg) if isinstance(record.msg, Exception) else record.message
        label = f"{record.levelname.lower()}: " if record.levelno >= logging.WARNING else ""
        return label + printable(text)


def _describe(error: Exception) -> str:
    if isinstance(error, TieredError):
        return str(error)
    if isinstance(error, ImportError) and sys.version_info < _PYTHON_FOR_ANALYTICS:
        return f"{error}. This command needs the analytics extra, on Python 3.11 or later."
    if isinstance(error, ModuleNotFoundError):
        return (
            f"this command needs {error.name}, which is not installed. "
            "Install ceilometer-tiered with its extra: pip install '.[analytics]'."
        )
    if isinstance(error, MemoryError):
        return "out of memory. Give less history, or use a larger machine."
    return f"{type(error).__name__}: {error}. Run again with --debug to see where."
