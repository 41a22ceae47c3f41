"""The commands of `tierctl` that need more than a node has.

They import NumPy and the like only when they run, so that help is quick.
"""

from cliff import command

from analytics.cli import override, plan, profile, serve, status
from analytics.cli.check import Check
from analytics.cli.explain import Explain
from analytics.cli.history import ShowHistory
from analytics.cli.learn import Learn, RunReplay
from analytics.cli.reclassify import CancelJob, ListJobs, Reclassify, ShowJob
from analytics.cli.report import RunDemo, WriteReport
from analytics.cli.rollout import GoLive, GoToShadow, RotateKey
from analytics.cli.serve import SetUp
from analytics.cli.status import ListAudit, ListSavings, Verify
from analytics.cli.tier import ListTiers, ShowTier
from analytics.cli.usage import admin as usage_admin
from analytics.cli.usage import correct as usage_correct
from analytics.cli.usage import query as usage
from analytics.cli.usage.compute import ComputeUsage

COMMANDS: dict[str, type[command.Command]] = {
    "agent forget": status.ForgetAgent,
    "audit list": ListAudit,
    "check": Check,
    "db upgrade": serve.UpgradeDatabase,
    "demo": RunDemo,
    "explain": Explain,
    "history show": ShowHistory,
    "incident": override.Incident,
    "job cancel": CancelJob,
    "job list": ListJobs,
    "job show": ShowJob,
    "key rotate": RotateKey,
    "learn": Learn,
    "live": GoLive,
    "override list": override.ListOverrides,
    "override remove": override.RemoveOverride,
    "pin": override.Pin,
    "plan apply": plan.ApplyPlan,
    "plan diff": plan.DiffPlans,
    "plan export": plan.ExportPlan,
    "plan list": plan.ListPlans,
    "plan resume": plan.Resume,
    "plan rollback": plan.RollBack,
    "plan show": plan.ShowPlan,
    "plan suspend": plan.Suspend,
    "profile list": profile.ListProfiles,
    "profile show": profile.ShowProfile,
    "profile sync": profile.SyncProfiles,
    "reclassify": Reclassify,
    "replay": RunReplay,
    "report": WriteReport,
    "savings": ListSavings,
    "serve": serve.Serve,
    "setup": SetUp,
    "shadow": GoToShadow,
    "status": status.Status,
    "tier list": ListTiers,
    "tier show": ShowTier,
    "usage accept": usage_correct.AcceptUsage,
    "usage audit": usage_admin.AuditUsage,
    "usage backfill": usage_admin.BackfillUsage,
    "usage backup": usage_admin.BackUpUsage,
    "usage close": usage.CloseUsage,
    "usage compare": usage_admin.CompareUsage,
    "usage compute": ComputeUsage,
    "usage corrections": usage_correct.ListCorrections,
    "usage credit": usage_correct.CreditUsage,
    "usage debit": usage_correct.DebitUsage,
    "usage dismiss": usage_correct.DismissUsage,
    "usage end": usage_correct.EndUsage,
    "usage evidence": usage.ShowEvidence,
    "usage export": usage.ExportUsage,
    "usage marks": usage.ListMarks,
    "usage restore": usage_admin.RestoreUsage,
    "usage retry": usage_admin.RetryUsage,
    "usage rework": usage_correct.ReworkUsage,
    "usage set-aside": usage.ListSetAside,
    "usage show": usage.ShowUsage,
    "usage status": usage.UsageStatus,
    "usage undo": usage_correct.UndoUsage,
    "usage void": usage_correct.VoidUsage,
    "verify": Verify,
}
