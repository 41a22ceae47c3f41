"""`tierctl check`."""

import argparse
import logging
import time
from pathlib import Path

from analytics.cli.plans import describe_size
from analytics.learning.presets import PRESET_KEYS, load_preset
from analytics.profile_sources.charges import decode_charges
from ceilometer_tiered.cli.output import Command
from ceilometer_tiered.core import Field, TieredError
from ceilometer_tiered.core.policy import PolicyMapping
from ceilometer_tiered.core.text import plural, printable
from ceilometer_tiered.core.times import format_time
from ceilometer_tiered.files import (
    FileError,
    load_mapping,
    load_plan,
    load_profiles,
    read_json,
    read_yaml,
    sniff_json,
)

LOG = logging.getLogger(__name__)


class Check(Command):
    """Validate profiles, policies, presets and plans."""

    def get_parser(self, prog_name: str) -> argparse.ArgumentParser:
        parser = super().get_parser(prog_name)
        parser.add_argument(
            "files",
            nargs="+",
            type=Path,
            metavar="FILE",
            help="profiles are checked against the policies that are given with them, if any",
        )
        return parser

    def take_action(self, parsed_args: argparse.Namespace) -> int:
        self._mapping: PolicyMapping = load_mapping()
        self._failures = 0
        kinds = {}
        for path in parsed_args.files:
            try:
                kinds[path] = _kind_at(path)
            except TieredError as error:
                self._fail(error)
        # Policies first, since they declare the flags that profiles may use.
        for path in sorted(kinds, key=lambda each: kinds[each] != "policies"):
            try:
                summary = self._check(path, kinds[path])
            except TieredError as error:
                self._fail(error)
            else:
                print(printable(f"{path}: ok, {summary}"), file=self.app.stdout)
        return 1 if self._failures else 0

    def _fail(self, error: TieredError) -> None:
        LOG.error(error)
        self._failures += 1

    def _check(self, path: Path, kind: str) -> str:
        if kind == "policies":
            self._mapping = load_mapping(path)
            return plural(len(self._mapping.rows), "policy row")
        if kind == "profiles":
            profiles = load_profiles(path, self._mapping)
            read_yaml(path, lambda document: decode_charges(document, profiles))
            return plural(len(profiles), "profile")
        if kind == "preset":
            return f"a preset with a budget of {load_preset(str(path.absolute())).budget:g}"
        plan = load_plan(path, strict=True)
        if plan.expires is not None and plan.has_expired(time.time()):
            expired = format_time(plan.expires)
            LOG.warning(FileError(path, None, f"expired at {expired}", "Learn a new plan"))
        return f"a plan of {describe_size(plan)}"


def _kind_at(path: Path) -> str:
    if path.is_fifo():
        raise FileError(path, None, "is a pipe, which can be read only once", "Save it as a file")
    return read_json(path, _kind_of_json) if sniff_json(path) else read_yaml(path, _kind_of)


def _kind_of_json(document: Field) -> str:
    """Which kind of file a JSON document is. JSON is YAML too, so it may be any of the four."""
    keys = {key for key, _ in document.entries()} - {"format"}
    is_plan = not keys or keys & {"tick", "series"} or isinstance(document["tiers"].value, list)
    return "plan" if is_plan else _kind_of(document)


def _kind_of(document: Field) -> str:
    document.require_format(1).allow(("policies", "profiles", "flags", *PRESET_KEYS))
    keys = {key for key, _ in document.entries()} - {"format"}
    if not keys:
        document.fail("there is nothing in this file", "Add 'profiles' or 'policies'")
    if keys & {"policies", "flags"}:
        return "policies"
    return "profiles" if "profiles" in keys else "preset"
