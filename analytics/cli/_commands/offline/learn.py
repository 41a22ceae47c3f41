"""`tierctl learn` and `tierctl replay`."""

from __future__ import annotations

import argparse
import logging
import math
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import asdict, astuple, replace
from pathlib import Path
from typing import TYPE_CHECKING

from analytics.cli._commands.service.tier import TIER_COLUMNS, tier_rows
from analytics.cli._options.history import (
    add_history,
    add_scratch,
    end_for,
    no_samples,
    source_from,
)
from analytics.cli._options.learning import add_learning, rule_set_from, settings_from
from analytics.cli._options.values import (
    argument_type,
    count_argument,
    require_writable,
    time_argument,
)
from analytics.cli._output import (
    RecordCommand,
    TableCommand,
    describe_size,
    warn_if_mostly_untiered,
)
from analytics.presets import Basis, Settings
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.core.policy import Sampling, Storage
from ceilometer_tiered.core.times import DAY, format_time, parse_time
from ceilometer_tiered.files import save_plan

if TYPE_CHECKING:
    from analytics.history.series import Shards
    from analytics.replay import Score
    from analytics.simulator import Track

LOG = logging.getLogger(__name__)

# Counted from the end of the history and not from today, so that one input gives one plan.
_PLAN_LIFE = 90 * DAY
_SAMPLES_FOR_MISS_RATE = 12_000_000


def _add_options(parser: argparse.ArgumentParser) -> None:
    add_history(parser)
    add_learning(parser)
    parser.add_argument(
        "--miss-rate",
        type=argument_type(_parse_miss_rate),
        metavar="SHARE",
        help="in place of a budget: the share of samples that may be missed, such as 0.001",
    )
    parser.add_argument(
        "--correlate",
        action="store_true",
        help="find meters that move together, and store each follower only where it departs",
    )


def _parse_miss_rate(text: str) -> float:
    with suppress(ValueError):
        if 0 <= (share := float(text.removesuffix("%")) / (100 if "%" in text else 1)) < 1:
            return share
    raise TieredError(f"{text!r} is not a share of samples", "Give one such as 0.001 or 0.1%")


def _settings(args: argparse.Namespace) -> Settings:
    if args.miss_rate is not None and args.budget is not None:
        raise TieredError("--miss-rate chooses the budget", "Leave out either it or --budget")
    return settings_from(args)


class Learn(TableCommand):
    """Learn tiers from history, and write a plan."""

    columns = TIER_COLUMNS

    def get_parser(self, prog_name: str) -> argparse.ArgumentParser:
        parser = super().get_parser(prog_name)
        _add_options(parser)
        parser.add_argument(
            "-o", "--output", type=Path, required=True, metavar="FILE", help="the plan to write"
        )
        parser.add_argument(
            "--until", type=time_argument, metavar="TIME", help="use only what is earlier"
        )
        parser.add_argument(
            "--expires",
            type=argument_type(lambda t: math.inf if t == "never" else parse_time(t)),
            metavar="TIME",
            help="when agents stop obeying it, or 'never' (default: 90 days after the history)",
        )
        group = parser.add_argument_group("large fleets")
        group.add_argument(
            "--scheduler", metavar="ADDRESS", help="run on this Dask scheduler's workers"
        )
        group.add_argument(
            "--scratch",
            type=Path,
            metavar="FOLDER",
            help="for temporary files; Dask workers must share it (default: TMPDIR)",
        )
        return parser

    def rows(self, args: argparse.Namespace) -> Iterable[tuple[object, ...]]:
        from analytics.learning import learn, learn_with_correlations, sampled_history
        from analytics.replay import budget_for

        settings, rule_set = _settings(args), rule_set_from(args)
        require_writable(args.output, args)
        with _streamed(args) as everything:
            shards = _until(everything, args.until)
            if args.miss_rate is not None:
                sample = sampled_history(shards, _SAMPLES_FOR_MISS_RATE)
                budget = budget_for(args.miss_rate, sample, settings, rule_set)
                settings = replace(settings, budget=budget)
            plan = (learn_with_correlations if args.correlate else learn)(
                shards, settings, rule_set
            )
        expires = shards.span[1] + _PLAN_LIFE if args.expires is None else args.expires
        plan = replace(plan, expires=None if math.isinf(expires) else expires)
        save_plan(plan, args.output)
        LOG.info("Wrote %s: %s.", args.output, describe_size(plan))
        warn_if_mostly_untiered(plan)
        if plan.has_expired(time.time()):
            LOG.warning(
                "the plan expired at %s, so agents will ignore it; give newer history or --expires",
                format_time(expires),
            )
        return tier_rows(plan)


@contextmanager
def _streamed(args: argparse.Namespace) -> Iterator[Shards]:
    from analytics.compute.cluster import on_cluster
    from analytics.compute.parallel import in_threads
    from analytics.history.sources import Workspace, stream_history

    source = source_from(args)
    until = end_for(source, args)
    with (
        nullcontext(in_threads) if args.scheduler is None else on_cluster(args.scheduler) as run,
        stream_history(source, args.since, until, Workspace(run, args.scratch)) as shards,
    ):
        yield shards


def _until(everything: Shards, until: int | None) -> Shards:
    shards = everything.between(None, until)
    if shards.extents:
        return shards
    if until is not None and everything.extents:
        raise TieredError(
            f"no sample is earlier than {format_time(until)}",
            f"Give an --until after {format_time(everything.span[0])}",
        )
    raise no_samples()


class RunReplay(RecordCommand):
    """Learn from the history before a split, play the rest, and score it."""

    def get_parser(self, prog_name: str) -> argparse.ArgumentParser:
        parser = super().get_parser(prog_name)
        _add_options(parser)
        parser.add_argument(
            "--split",
            type=time_argument,
            required=True,
            metavar="TIME",
            help="where learning ends and playing starts",
        )
        parser.add_argument(
            "--sampling", choices=list(map(str, Sampling)), help="put every series under this rule"
        )
        parser.add_argument(
            "--storage",
            choices=list(map(str, Storage)),
            help="put every series under this rule; aggregated means on change",
        )
        parser.add_argument(
            "--yardstick",
            choices=("fleet", "own"),
            default="fleet",
            help="score by the meter's level across the fleet (default) or each series' own",
        )
        parser.add_argument(
            "--no-relearn",
            dest="relearn",
            action="store_false",
            help="keep the first plan throughout, as agents that read it from a file do",
        )
        parser.add_argument(
            "--watch",
            action="store_true",
            help="take every series to have a cheap look, as instances under libvirt do",
        )
        parser.add_argument(
            "--no-plan",
            action="store_true",
            help="with --watch: learn nothing, and use what came before the split only for scoring",
        )
        parser.add_argument(
            "--default-interval",
            type=count_argument,
            default=0,
            metavar="SECONDS",
            help="of full sampling and looks, if longer than the tick, which is the history's step",
        )
        parser.add_argument(
            "--log", type=Path, metavar="FILE", help="write each poll and look, as Parquet"
        )
        add_scratch(parser)
        return parser

    def fields(self, args: argparse.Namespace) -> Mapping[str, object]:
        from analytics.replay import write_log

        if args.no_plan and not args.watch:
            raise TieredError("only the watch can save with no plan", "Add --watch")
        if args.no_plan and (args.miss_rate is not None or args.correlate):
            raise TieredError("--no-plan learns nothing", "Leave out --miss-rate and --correlate")
        if args.watch and args.miss_rate is not None:
            raise TieredError(
                "--miss-rate is for polling without the watch", "Leave out one of the two"
            )
        if args.log:
            require_writable(args.log, args)
        tracks = _play(args)
        if args.log:
            write_log(tracks, args.log)
        return asdict(_summarise(tracks)[Basis(args.yardstick)])


def _play(args: argparse.Namespace) -> list[Track]:
    from analytics.history.series import between
    from analytics.history.sources import Workspace, stream_history
    from analytics.learning import Forced
    from analytics.replay import budget_for, replay, replay_without_plan
    from analytics.simulator import AgentOptions

    settings, rule_set = _settings(args), rule_set_from(args)
    forced = Forced(
        args.sampling and Sampling(args.sampling), args.storage and Storage(args.storage)
    )
    options = AgentOptions(args.watch, args.default_interval)
    source, workspace = source_from(args), Workspace(scratch=args.scratch)
    with stream_history(source, args.since, None, workspace) as shards:
        history = shards.load()
    if not history:
        raise no_samples()
    if args.no_plan:
        return replay_without_plan(history, args.split, forced.onto(rule_set), options)
    if args.miss_rate is not None and (earlier := between(history, None, args.split)):
        budget = budget_for(args.miss_rate, earlier, settings, rule_set, forced)
        settings = replace(settings, budget=budget)
    played = replay(
        history, args.split, settings, rule_set, forced, args.correlate, args.relearn, options
    )
    if not args.watch:
        warn_if_mostly_untiered(played.plan, "at the split, ")
    if args.relearn:
        counts = astuple(played.drift_counts)
        LOG.info("Series drifted %d times, and relearning placed %d.", *counts)
    return played.tracks


def _summarise(tracks: list[Track]) -> dict[Basis, Score]:
    """Score by both yardsticks, and say what the figures on stdout cannot."""
    from analytics.replay import savings, score, sum_errors

    scores = {basis: score(tracks, basis) for basis in (Basis.FLEET, Basis.OWN)}
    fleet, own = scores.values()
    LOG.info(
        "Sent %.1f%% of the samples. A reader is wrong at %.3g%% of them by the fleet's yardstick, "
        "and at %.3g%% by each series' own.",
        *(100 * share for share in (fleet.stored, fleet.wrong, own.wrong)),
    )
    for owners in (10, 100):
        if errors := sum_errors(tracks, owners):
            listed = ", ".join(f"{meter} {error:.1%}" for meter, error in errors.items())
            LOG.info("Sums over %d instances, 95th percentile of the error: %s.", owners, listed)
    LOG.info(
        "As shares of stock's: polls %.3f, calls %.3f, messages %.3f, stored points %.3f, "
        "or %.3f with restoring off.",
        *astuple(savings(tracks)),
    )
    return scores
