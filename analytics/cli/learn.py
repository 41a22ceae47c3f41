"""`tierctl learn` and `tierctl replay`."""

from __future__ import annotations

import argparse
import logging
import math
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING

from analytics.cli.options import (
    add_history,
    add_learning,
    add_scratch,
    end_for,
    no_samples,
    require_writable,
    rule_set_from,
    settings_from,
    source_from,
    time_argument,
)
from analytics.cli.plans import describe_size, warn_if_mostly_untiered
from analytics.cli.tier import TIER_COLUMNS, tier_rows
from analytics.learning.presets import Basis, Settings
from ceilometer_tiered.cli.output import RecordCommand, TableCommand, argument_type, count_argument
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.core.policy import Sampling, Storage
from ceilometer_tiered.core.text import percent
from ceilometer_tiered.core.times import DAY, format_time, parse_time
from ceilometer_tiered.files import save_plan

if TYPE_CHECKING:
    from analytics.history.shards import Shards
    from analytics.learning.simulator import AgentOptions
    from analytics.learning.track import Track
    from analytics.replay.trial import ReplaySetup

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
        help="find meters that move together, and give each follower aggregated storage",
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
        from analytics.learning.learn import learn, with_correlations
        from analytics.learning.sample import sampled_history
        from analytics.replay.miss_rate import budget_for

        settings, rule_set = _settings(args), rule_set_from(args)
        require_writable(args.output, args)
        with _streamed(args) as everything:
            shards = _until(everything, args.until)
            if args.miss_rate is not None:
                sample = sampled_history(shards, _SAMPLES_FOR_MISS_RATE)
                budget = budget_for(args.miss_rate, sample, settings, rule_set)
                settings = replace(settings, budget=budget)
            if args.correlate:
                rule_set = with_correlations(shards, rule_set)
            plan = learn(shards, settings, rule_set)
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
    from analytics.common.cluster import on_cluster
    from analytics.common.parallel import in_threads
    from analytics.history.sources import stream_history

    source = source_from(args)
    until = end_for(source, args)
    with (
        nullcontext(in_threads) if args.scheduler is None else on_cluster(args.scheduler) as run,
        stream_history(source, args.since, until, args.scratch, run) as shards,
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
            help="put every series under this rule, unless it is charged or critical",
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
            help="as agents do by default: read each default interval, and add the tiers' polls",
        )
        parser.add_argument(
            "--skip-polls",
            action="store_true",
            help="with --watch: let tiers go down to their floors, as they do without it",
        )
        parser.add_argument(
            "--no-plan",
            action="store_true",
            help="with --watch: learn nothing, which gives stock's polls",
        )
        parser.add_argument(
            "--default-interval",
            type=count_argument,
            default=0,
            metavar="SECONDS",
            help="stock's interval, if longer than the tick, which is the history's step",
        )
        parser.add_argument(
            "--log", type=Path, metavar="FILE", help="write each reading, as Parquet"
        )
        add_scratch(parser)
        return parser

    def fields(self, args: argparse.Namespace) -> Mapping[str, object]:
        from analytics.learning.simulator import AgentOptions
        from analytics.replay.log import write_log
        from analytics.replay.trial import play

        if args.no_plan and not args.watch:
            raise TieredError("with no plan, no poll is skipped", "Add --watch")
        if args.no_plan and (args.miss_rate is not None or args.correlate):
            raise TieredError("--no-plan learns nothing", "Leave out --miss-rate and --correlate")
        if args.watch and args.miss_rate is not None:
            raise TieredError(
                "--miss-rate is for skipped polls, and --watch skips none",
                "Leave out one of the two",
            )
        if args.log:
            require_writable(args.log, args)
        setup = _setup(args)
        options = AgentOptions(args.watch, args.default_interval, args.skip_polls or not args.watch)
        if args.no_plan:
            tracks = play(None, setup.fleet, args.split, options)
        else:
            warn_if_mostly_untiered(setup.plan, "at the split, ")
            tracks = setup.run(options, args.relearn)
        if args.log:
            write_log(tracks, args.log)
        return _summarise(tracks, options, Basis(args.yardstick))


def _setup(args: argparse.Namespace) -> ReplaySetup:
    from analytics.history.series import between
    from analytics.history.sources import stream_history
    from analytics.learning.learn import Forced, with_correlations
    from analytics.replay.miss_rate import budget_for
    from analytics.replay.trial import ReplaySetup

    settings = _settings(args)
    forced = Forced(
        args.sampling and Sampling(args.sampling), args.storage and Storage(args.storage)
    )
    rule_set = forced.onto(rule_set_from(args))
    source = source_from(args)
    with stream_history(source, args.since, None, args.scratch) as shards:
        history = shards.load()
    if not history:
        raise no_samples()
    if earlier := between(history, None, args.split):
        if args.correlate:
            rule_set = with_correlations(earlier, rule_set)
        if args.miss_rate is not None:
            settings = replace(
                settings, budget=budget_for(args.miss_rate, earlier, settings, rule_set)
            )
    return ReplaySetup(history, args.split, settings, rule_set)


def _summarise(tracks: list[Track], options: AgentOptions, basis: Basis) -> dict[str, object]:
    """The figures by one yardstick, after saying what they cannot: how stock compares, and sums."""
    from analytics.replay.scoring import at_fixed_interval, score, sum_errors, yardsticks

    limits = {each: yardsticks(tracks, each) for each in (Basis.FLEET, Basis.OWN)}
    scores = {each: score(tracks, tolerances) for each, tolerances in limits.items()}
    ours = scores[basis]
    stock = score(at_fixed_interval(tracks, options.ticks_an_interval), limits[basis])
    if stock.polls:
        LOG.info(
            "Took %.2f times stock's readings, and stored %.2f times as many values. A reader "
            "sees %s of %d spikes, and under stock %s.",
            *(ours.polls / stock.polls, ours.stored / stock.polls),
            *(percent(1 - ours.unseen), ours.anomalies, percent(1 - stock.unseen)),
        )
    if not options.skip_polls and not any(track.is_aggregated for track in tracks):
        LOG.info("Every sample of stock's was delivered, exactly.")
        if stock.polls == 1:
            LOG.warning("the tiers had no tick to add a poll at; give a longer --default-interval")
        return asdict(ours)
    LOG.info(
        "A reader is wrong at %s of samples by the fleet's yardstick, and %s by each one's own.",
        *(percent(each.wrong) for each in scores.values()),
    )
    for owners in (10, 100):
        if errors := sum_errors(tracks, owners):
            listed = ", ".join(f"{meter} {error:.1%}" for meter, error in errors.items())
            LOG.info("Sums over %d instances, 95th percentile of the error: %s.", owners, listed)
    return asdict(ours)
