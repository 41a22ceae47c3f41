"""The list of commands.

cliff's own makes an instance of each, with every formatter, and reads the file list of every
installed package. That takes longer than all the rest of starting.
"""

import argparse
import inspect

from cliff import app, help

from analytics.cli._output import Command


def print_help(application: app.App) -> None:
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
