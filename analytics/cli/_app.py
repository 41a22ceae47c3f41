"""The application: its commands, its logging, and how it fails.

Commands import NumPy and the like only when they run, so that help is quick and the commands that
need none of it work on a node with the base install.
"""

import argparse
import logging
import sys
from importlib import metadata
from typing import Any

from cliff import app, command, commandmanager

from analytics.cli._commands.offline.check import Check
from analytics.cli._commands.offline.demo import RunDemo
from analytics.cli._commands.offline.history import ShowHistory
from analytics.cli._commands.offline.learn import Learn, RunReplay
from analytics.cli._commands.offline.report import WriteReport
from analytics.cli._commands.rollout.disable import Disable
from analytics.cli._commands.rollout.doctor import RunDoctor
from analytics.cli._commands.rollout.enable import Enable
from analytics.cli._commands.rollout.setup import SetUp
from analytics.cli._commands.rollout.suspend import ResumeAgents, SuspendAgents
from analytics.cli._commands.rollout.verify import Verify
from analytics.cli._commands.service import job as _job
from analytics.cli._commands.service import override as _override
from analytics.cli._commands.service import plan as _plan
from analytics.cli._commands.service import profile as _profile
from analytics.cli._commands.service import serve as _serve
from analytics.cli._commands.service import status as _status
from analytics.cli._commands.service.audit import ListAudit
from analytics.cli._commands.service.explain import Explain
from analytics.cli._commands.service.key import RotateKey
from analytics.cli._commands.service.modes import GoLive, GoToShadow
from analytics.cli._commands.service.reclassify import Reclassify
from analytics.cli._commands.service.savings import ListSavings
from analytics.cli._commands.service.tier import ListTiers, ShowTier
from analytics.cli._commands.usage import admin as _usage_admin
from analytics.cli._commands.usage import correct as _usage_correct
from analytics.cli._commands.usage import query as _usage
from analytics.cli._commands.usage.compute import ComputeUsage
from analytics.cli._help import Help, print_help
from analytics.text import printable
from ceilometer_tiered.core import TieredError

_COMMANDS: dict[str, type[command.Command]] = {
    "agent forget": _status.ForgetAgent,
    "agent resume": ResumeAgents,
    "agent suspend": SuspendAgents,
    "audit list": ListAudit,
    "check": Check,
    "db upgrade": _serve.UpgradeDatabase,
    "demo": RunDemo,
    "disable": Disable,
    "doctor": RunDoctor,
    "enable": Enable,
    "explain": Explain,
    "history show": ShowHistory,
    "incident": _override.Incident,
    "job cancel": _job.CancelJob,
    "job list": _job.ListJobs,
    "job show": _job.ShowJob,
    "key rotate": RotateKey,
    "learn": Learn,
    "live": GoLive,
    "override list": _override.ListOverrides,
    "override remove": _override.RemoveOverride,
    "pin": _override.Pin,
    "plan apply": _plan.ApplyPlan,
    "plan diff": _plan.DiffPlans,
    "plan export": _plan.ExportPlan,
    "plan list": _plan.ListPlans,
    "plan resume": _plan.Resume,
    "plan rollback": _plan.RollBack,
    "plan show": _plan.ShowPlan,
    "plan suspend": _plan.Suspend,
    "profile list": _profile.ListProfiles,
    "profile show": _profile.ShowProfile,
    "profile sync": _profile.SyncProfiles,
    "reclassify": Reclassify,
    "replay": RunReplay,
    "report": WriteReport,
    "savings": ListSavings,
    "serve": _serve.Serve,
    "setup": SetUp,
    "shadow": GoToShadow,
    "status": _status.Status,
    "tier list": ListTiers,
    "tier show": ShowTier,
    "usage accept": _usage_correct.AcceptUsage,
    "usage audit": _usage_admin.AuditUsage,
    "usage backfill": _usage_admin.BackfillUsage,
    "usage backup": _usage_admin.BackUpUsage,
    "usage close": _usage.CloseUsage,
    "usage compare": _usage_admin.CompareUsage,
    "usage compute": ComputeUsage,
    "usage corrections": _usage_correct.ListCorrections,
    "usage credit": _usage_correct.CreditUsage,
    "usage debit": _usage_correct.DebitUsage,
    "usage dismiss": _usage_correct.DismissUsage,
    "usage end": _usage_correct.EndUsage,
    "usage evidence": _usage.ShowEvidence,
    "usage export": _usage.ExportUsage,
    "usage marks": _usage.ListMarks,
    "usage restore": _usage_admin.RestoreUsage,
    "usage retry": _usage_admin.RetryUsage,
    "usage rework": _usage_correct.ReworkUsage,
    "usage set-aside": _usage.ListSetAside,
    "usage show": _usage.ShowUsage,
    "usage status": _usage.UsageStatus,
    "usage undo": _usage_correct.UndoUsage,
    "usage void": _usage_correct.VoidUsage,
    "verify": Verify,
}
_PYTHON_FOR_ANALYTICS = (3, 11)
_OUR_LOGGERS = ("analytics", "ceilometer_tiered", "tierctl")


class Tierctl(app.App):
    NAME = "tierctl"
    LOG = logging.getLogger(NAME)

    def __init__(self) -> None:
        # With a namespace, it would read every installed package's entry points.
        commands = commandmanager.CommandManager("")
        for name, factory in _COMMANDS.items():
            commands.add_command(name, factory)
        super().__init__(
            "Learn when each Ceilometer series changes, and poll it then.",
            metadata.version("ceilometer-tiered"),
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
