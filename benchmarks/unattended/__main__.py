"""Run the service for months with nobody acting, and check that it holds up.

    python -m benchmarks.unattended [--days 180] [--instances 12] [--seed 1]

The service, its database, its reader of Gnocchi, the agents' samplers and the alert rules are real.
The instances, Gnocchi, Aodh, the message bus and the clock are simulated. It needs promtool.
"""

import argparse
import logging
import sys
import tempfile
from pathlib import Path

from benchmarks.unattended.simulation import Findings, simulate

# Of reading every series at every tick. Stock takes a sixth, and the control group a twelfth.
_MOST_READ = 0.5
# Poll records are kept for nine weeks, which is the longest of anything but the audit trail.
_WEEKS_TO_FILL = 10
_MOST_GROWTH = 1.1


def failures(findings: Findings) -> list[str]:
    failed = [
        f"week {week} read {share:.1%}"
        for week, share in enumerate(findings.read_by_week, 1)
        if week > 1 and share >= _MOST_READ
    ]
    if findings.alarmed_samples_thinned:
        failed.append(f"{findings.alarmed_samples_thinned} alarmed samples were thinned")
    full = findings.bytes_by_week[_WEEKS_TO_FILL - 1 :]
    if full and max(full) > _MOST_GROWTH * full[0]:
        failed.append("the database goes on growing")
    return failed + [
        f"neither healed nor alerted: {fault.name}"
        for fault in findings.faults
        if fault.left and not fault.alerts
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name, default in (("days", 180), ("instances", 12), ("seed", 1)):
        parser.add_argument(f"--{name}", type=int, default=default)
    args = parser.parse_args()
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as folder:
        findings = simulate(Path(folder), args.days, args.instances, args.seed, days_between=7)
    print("| Week | Ticks read | Database, KiB |\n|---|---|---|")
    weeks = zip(findings.read_by_week, findings.bytes_by_week, strict=True)
    for week, (share, size) in enumerate(weeks, 1):
        print(f"| {week} | {share:.1%} | {size >> 10} |")
    print("\n| Fault | Healed | Alerts |\n|---|---|---|")
    for fault in findings.faults:
        healed = f"no: {'; '.join(fault.left)}" if fault.left else "yes"
        print(f"| {fault.name} | {healed} | {', '.join(fault.alerts)} |")
    print(
        f"\n{findings.alarmed_samples_thinned} of {findings.alarmed_samples} alarmed samples were "
        f"thinned. {findings.plans_applied} plans were applied and {findings.workers_killed} "
        f"workers killed. Alerts with no fault: {findings.alerts_without_a_fault or 'none'}."
    )
    sys.exit("\n".join(failures(findings)) or None)


if __name__ == "__main__":
    main()
