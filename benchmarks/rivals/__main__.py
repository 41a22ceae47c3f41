"""Draw misses against polls for the product and its rivals, on any history.

Run it from the checkout: python -m benchmarks.rivals HISTORY --split TIME -o FOLDER

The product runs as shipped but for the budget. Each rival is tuned on the very time that is
scored, which flatters it, and may wait up to six hours for a poll. Tables go to stdout, and
rivals.svg, rivals.json and rivals.md to the folder.
"""

import argparse
import json
import logging
from dataclasses import asdict, replace
from pathlib import Path

from analytics.cli import options
from analytics.learning.presets import Basis, load_preset
from analytics.learning.sample import by_owner
from analytics.replay.trial import ReplaySetup
from benchmarks.rivals import results
from benchmarks.rivals.contest import PRESETS, contest, published_table
from benchmarks.rivals.scored import FORMS, in_form
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.core.times import format_time
from ceilometer_tiered.files import load_rule_set

_BUDGETS = (0.15, 0.2, 0.25, 0.3, 0.4, 0.5)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.rivals", description=__doc__)
    options.add_history(parser)
    add = parser.add_argument
    add("--split", type=options.time_argument, required=True, metavar="TIME")
    add("-o", "--output", type=Path, required=True, metavar="FOLDER")
    add("--budgets", type=float, nargs="+", default=_BUDGETS, help="default: %(default)s")
    add("--forms", choices=list(FORMS), nargs="+", default=list(FORMS))
    add("--yardsticks", type=Basis, choices=list(PRESETS), nargs="+", default=list(PRESETS))
    add("--owners", type=options.count_argument, metavar="N", help="a sample of whole owners")
    add("--only-table", action="store_true", help="leave out the rivals")
    add("--no-table", action="store_true", help="leave out the published four-row table")
    add("--title", default="Anomalies missed, against polls", help="of the chart")
    return parser


def run(args: argparse.Namespace) -> None:
    args.output.mkdir(parents=True, exist_ok=True)
    if not (owners := by_owner(options.source_from(args).read(args.since, None))):
        raise options.no_samples()
    history = sorted((s for owner in owners[: args.owners] for s in owner), key=lambda s: s.key)
    trial = ReplaySetup(history, args.split, load_preset(), load_rule_set())
    sections = [
        f"{len(history):,} series of {len(owners[: args.owners]):,} owners out of {len(owners):,}, "
        f"split at {format_time(args.split)}.\n"
    ]

    def say(section: str) -> None:
        sections.append(section)
        print(section, flush=True)

    print(sections[0])
    contests = []
    for form in () if args.only_table else args.forms:
        converted = replace(trial, history=in_form(history, FORMS[form]))
        for yardstick in args.yardsticks:
            contests.append(contest(converted, form, yardstick, sorted(set(args.budgets))))
            say(results.contest_table(contests[-1]))
    if contests:
        (args.output / "rivals.svg").write_text(results.chart(contests, args.title), "utf-8")
    table = [] if args.no_table else published_table(trial)
    if table:
        say(results.four_rows(table))
    figures = {"contests": list(map(asdict, contests)), "table": list(map(asdict, table))}
    (args.output / "rivals.json").write_text(json.dumps(figures, indent=1) + "\n")
    (args.output / "rivals.md").write_text("\n".join(sections) + "\n")


def main() -> None:
    parser = _parser()
    args = parser.parse_args()
    if not all(0 < budget <= 1 for budget in args.budgets):
        parser.error("a budget is a share above 0 and up to 1, such as 0.25")
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%X")
    logging.getLogger("benchmarks").setLevel(logging.INFO)
    try:
        run(args)
    except (TieredError, OSError) as error:
        raise SystemExit(f"error: {error}") from None


if __name__ == "__main__":
    main()
