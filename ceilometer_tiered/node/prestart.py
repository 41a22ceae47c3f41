"""`ceilometer-tiered-check`, for systemd's ExecStartPre.

Ceilometer only logs a plugin that fails to load, and runs on without it. This makes that loud.
"""

import argparse
import logging
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ceilometer_tiered.core import TieredError
from ceilometer_tiered.diagnostics import (
    Finding,
    Severity,
    add_conf,
    add_timeout,
    describe,
    finding_of,
    has_error,
)


def main(argv: Sequence[str] | None = None) -> int:
    # The agent's other arguments are let through, so that its whole command line can be copied.
    args, _ = _parser().parse_known_args(argv)
    # What libraries would log as they fail is in the findings.
    logging.disable(logging.CRITICAL)
    try:
        findings = list(_check(args))
    except TieredError as error:
        findings = [finding_of(error)]
    except Exception as error:
        what = f"the plugin does not work with this Ceilometer: {describe(error)}"
        findings = [Finding(Severity.ERROR, what, "Install releases of the two that match")]
    finally:
        logging.disable(logging.NOTSET)
    for each in dict.fromkeys(findings):
        print(f"{each.severity}: {each.what}. {each.remedy}.", file=sys.stderr)
    return 1 if has_error(findings) else 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="ceilometer-tiered-check",
        description="Fail if a Ceilometer agent would start without the tiered plugins that its "
        "files name.",
        allow_abbrev=False,
    )
    add_conf(parser)
    agent = parser.add_mutually_exclusive_group()
    agent.add_argument(
        "--polling-namespaces",
        nargs="+",
        default=["compute", "central"],
        metavar="NAME",
        help="check a polling agent with these namespaces (default: compute central)",
    )
    agent.add_argument("--notification", action="store_true", help="check the notification agent")
    add_timeout(parser)
    return parser


def _check(args: argparse.Namespace) -> Iterator[Finding]:
    # Imported here so that a failure to import is reported like any other.
    from ceilometer_tiered.config.conf import read_conf, read_text
    from ceilometer_tiered.config.pipeline import parse_pipeline
    from ceilometer_tiered.config.polling import parse_polling
    from ceilometer_tiered.node import checks
    from ceilometer_tiered.node.publishers import check_publishers

    if args.notification:
        conf = read_conf(args, "ceilometer-agent-notification")
        path = checks.agents_file(conf, conf.pipeline_cfg_file)
        wrapped = [each for each in parse_pipeline(path, read_text(path)) if each.wrapped]
        fatal = list(check_publishers(conf, wrapped, args.timeout))
        others = checks.pipeline_findings(conf) if wrapped else []
    else:
        conf = read_conf(args, "ceilometer-polling")
        path = checks.agents_file(conf, conf.polling.cfg_file)
        polling = parse_polling(path, read_text(path))
        namespaces = [name.strip() for each in args.polling_namespaces for name in each.split(",")]
        fatal = list(checks.check_wrappers(conf, polling, namespaces))
        others = checks.polling_findings(conf, path, namespaces) if polling.tiered else []
        others += checks.check_plan(conf)[1] if polling.tiered and not fatal else []
    yield from fatal
    # With any other fault, an agent that runs is better than none.
    faults = (each for each in others if each not in fatal and each.severity is not Severity.NOTE)
    yield from (replace(each, severity=Severity.WARNING) for each in faults)
