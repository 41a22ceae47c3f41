"""`ceilometer-tiered-check`, for systemd's ExecStartPre.

Ceilometer only logs a plugin that fails to load, and runs on without it. This makes that loud.
"""

import argparse
import logging
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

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
    from ceilometer_tiered.checks import check_plan, check_polling, check_publishers
    from ceilometer_tiered.config import (
        DEFAULT_PIPELINE,
        find_file,
        parse_pipeline,
        parse_polling,
        read_conf,
        read_text,
    )

    def locate(name: str) -> Path:
        # An agent looks in its working directory first, and systemd gives this check the same one.
        found = Path(name) if Path(name).exists() else find_file(conf, name)
        return found or (DEFAULT_PIPELINE if name == "pipeline.yaml" else Path(name))

    if args.notification:
        conf = read_conf(args, "ceilometer-agent-notification")
        path = locate(conf.pipeline_cfg_file)
        outlets = parse_pipeline(path, read_text(path))
        wrapped = [outlet for outlet in outlets if outlet.wrapped]
        yield from check_publishers(conf, wrapped, args.timeout)
        return
    conf = read_conf(args, "ceilometer-polling")
    path = locate(conf.polling.cfg_file)
    sources = parse_polling(path, read_text(path))
    namespaces = [name.strip() for each in args.polling_namespaces for name in each.split(",")]
    yield from check_polling(conf, sources, namespaces)
    if sources.tiered:
        _, faults = check_plan(conf, time.time())
        # The agent fails open, and that is better than no agent.
        yield from (replace(each, severity=Severity.WARNING) for each in faults)
