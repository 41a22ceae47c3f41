"""Meters that are polled twice or not at all, and intervals that do not fit the tick."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import combinations

from ceilometer_tiered.config import SOURCE_KEY, PollingEntry, PollingFile, parse_polling, read_text
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.diagnostics import Finding, Severity, finding_of, listing
from ceilometer_tiered.node.change import backup_of


def check_coverage(polling: PollingFile, installed: Collection[str]) -> Iterator[Finding]:
    entries = polling.entries()
    yield from _twice(entries, installed)
    yield from _lost(polling, installed)
    for entry in entries:
        yield from _unmatched(entry, installed)
        if entry.tick and entry.source.interval % entry.tick:
            yield Finding(
                Severity.ERROR,
                f"the default interval of source {entry.name!r}, {entry.source.interval} s, is not "
                f"a multiple of the {entry.tick} s tick, so it is polled unevenly",
                "Run 'tierctl enable --tick SECONDS' with a tick that divides it",
            )


def _selected(entry: PollingEntry, installed: Collection[str]) -> set[str]:
    return set(filter(entry.source.selects, installed))


def _twice(entries: list[PollingEntry], installed: Collection[str]) -> Iterator[Finding]:
    for one, other in combinations(entries, 2):
        same_resources = len({(e.source.discovery, e.source.resources) for e in (one, other)}) == 1
        shared = _selected(one, installed) & _selected(other, installed)
        if not same_resources or not shared:
            continue
        both = f"{listing(shared)}, by sources {one.name!r} and {other.name!r}"
        if bool(one.tick) != bool(other.tick):
            remedy = f"Take it out of one of them, or move both under '{SOURCE_KEY}'"
            yield Finding(Severity.ERROR, f"polled twice: {both}", remedy)
        elif not one.tick and one.source.interval != other.source.interval:
            # Ceilometer folds sources with one interval.
            yield Finding(Severity.WARNING, f"polled twice: {both}", "Take it out of one of them")


def _unmatched(entry: PollingEntry, installed: Collection[str]) -> Iterator[Finding]:
    unmatched = [
        glob
        for glob in entry.source.meters
        if not glob.startswith("!")
        and not any(map(replace(entry.source, meters=(glob,)).selects, installed))
    ]
    if unmatched:
        yield Finding(
            Severity.WARNING,
            f"not polled at all: {listing(unmatched)} in source {entry.name!r} matches no "
            "pollster that is installed here",
            "Check the spelling, or remove it if no other node has that pollster",
        )


def _lost(polling: PollingFile, installed: Collection[str]) -> Iterator[Finding]:
    backup = backup_of(polling.path)
    if not polling.tiered or not backup.exists():
        return
    try:
        before = parse_polling(backup, read_text(backup)).entries()
    except TieredError as error:
        yield finding_of(error, Severity.WARNING)
        return
    now = intervals_of(polling.entries(), installed)
    if lost := intervals_of(before, installed).keys() - now.keys():
        yield Finding(
            Severity.ERROR,
            f"not polled at all, though polled before 'tierctl enable': {listing(lost)}",
            f"Put it back in {polling.path}, or delete {backup} if you meant to drop it",
        )


def intervals_of(entries: list[PollingEntry], installed: Collection[str]) -> dict[str, int]:
    """Each polled meter's interval. Of two sources with one meter, the faster counts."""
    intervals = defaultdict(list)
    for entry in entries:
        for meter in _selected(entry, installed):
            intervals[meter].append(entry.source.interval)
    return {meter: min(found) for meter, found in intervals.items()}
