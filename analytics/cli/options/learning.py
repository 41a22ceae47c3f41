"""Options that steer learning, and the settings and rules that they stand for."""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import Any

from analytics.cli.options.values import share_argument, zone_argument
from analytics.presets import COSTS, DEFAULT_PRESET, Search, Settings, TieringMethod, load_preset
from ceilometer_tiered.cli.arguments import count_argument
from ceilometer_tiered.core.policy import RuleSet
from ceilometer_tiered.files import load_rule_set


def add_learning(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("learning", "Each default comes from the preset.")
    group.add_argument(
        "--preset",
        default=DEFAULT_PRESET,
        metavar="NAME",
        help=f"cautious, balanced, aggressive, or a preset file (default: {DEFAULT_PRESET})",
    )
    group.add_argument(
        "--budget",
        type=share_argument,
        metavar="SHARE",
        help="the most that tiers may poll, as a share of ticks",
    )
    group.add_argument(
        "--profiles",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="what each series is for; may be repeated",
    )
    group.add_argument(
        "--policies", type=Path, metavar="FILE", help="a mapping from profile to policy"
    )
    group.add_argument(
        "--time-zone", type=zone_argument, metavar="ZONE", help="the zone that schedules keep"
    )
    group.add_argument(
        "--method", choices=list(map(str, TieringMethod)), help="how series are grouped"
    )
    group.add_argument("--max-tiers", type=count_argument, metavar="N", help="the most tiers")
    group.add_argument("--search", choices=list(map(str, Search)), help="the change-point search")
    group.add_argument("--cost", choices=COSTS, help="the cost model, for ruptures' searches")


def settings_from(args: argparse.Namespace) -> Settings:
    def given(**options: Any) -> dict[str, Any]:
        return {name: value for name, value in options.items() if value is not None}

    preset = load_preset(args.preset)
    search = given(search=args.search and Search(args.search), cost=args.cost)
    return replace(
        preset,
        change_points=replace(preset.change_points, **search),
        **given(
            budget=args.budget,
            zone=args.time_zone,
            method=args.method and TieringMethod(args.method),
            most_tiers=args.max_tiers,
        ),
    )


def rule_set_from(args: argparse.Namespace) -> RuleSet:
    return load_rule_set(args.policies, args.profiles)
