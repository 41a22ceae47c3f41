"""Which runs of points are one series. Whatever tells two apart becomes part of their names.

Runs that share a resource and a meter are compared by each label in which they differ. The label
joins the name, or is shown to describe one series, or else the files are refused.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from analytics.common.arrays import Ints, Mask
from analytics.history.files.columns import (
    FILE,
    FOLDER,
    IGNORE,
    KEY,
    LABEL,
    POSITION,
    SHEET,
    is_identifier,
    listed,
    may_change,
    position_of,
)
from analytics.history.files.intake import Intake
from analytics.history.files.origins import Naming, Origin
from analytics.history.files.table import is_number
from analytics.history.labels import is_ceilometers
from analytics.history.spill import Rows
from ceilometer_tiered.core import SeriesKey
from ceilometer_tiered.files import FileError

# Fewer clashes than this are accidents, as when the clocks go back, and not a second series.
RARE = 0.01
# Where points were found. One series may well be cut up by these, and its parts may overlap.
_PLACES = (FOLDER, FILE, SHEET, POSITION)
_MOST_COMPARED = 8
_NO_ACCIDENT = 8
_ROWS_JUDGED = 1000


def series_of(intake: Intake) -> dict[SeriesKey, list[int]]:
    """The numbers of each series' origins."""
    origins = _with_selectors_apart(list(intake.numbers))
    labels = [dict(origin.labels) for origin in origins]
    names = list(dict.fromkeys(name for each in labels for name in each))
    told: dict[str, set[str]] = defaultdict(set)
    for role, header in intake.dialect.columns:
        if not header.isdigit() and (at := position_of(header, names)) is not None:
            told[role].add(names[at])
    namesakes = defaultdict(list)
    for number, origin in enumerate(origins):
        chosen = tuple(labels[number].get(name) for name in sorted(told[LABEL]))
        namesakes[origin.resource, origin.meter, origin.selector, chosen].append(number)
    doubtful = [each for each in namesakes.values() if len({origins[n].labels for n in each}) > 1]
    telling: dict[object, set[str]] = defaultdict(set)
    for numbers, points in zip(doubtful, intake.spill.load_each(doubtful), strict=True):
        runs = [_Run(n, origins[n], labels[n], points[n]) for n in numbers]
        found = set(_telling_labels(runs, told[IGNORE], intake))
        for run in runs:
            telling[_scope(run.origin)] |= found
    guesses = defaultdict(set)
    for origin in origins:
        if origin.naming is Naming.GUESS:
            guesses[origin.meter].add(origin.resource)
    series = defaultdict(list)
    for number, origin in enumerate(origins):
        chosen_names = told[LABEL] | telling.get(_scope(origin), set())
        parts = [labels[number].get(name, "") for name in names if name in chosen_names]
        # A guessed name gives way to a label, unless it tells series apart too.
        is_idle = origin.naming is Naming.GUESS and len(guesses[origin.meter]) == 1
        if not (is_idle and any(parts)) and parts[:1] != [origin.resource]:
            parts.insert(0, origin.resource)
        series[SeriesKey("/".join(parts).rstrip("/"), origin.meter)].append(number)
    return series


def _scope(origin: Origin) -> object:
    """Which series are named alike. An id is never changed for the sake of another resource."""
    return origin.resource if origin.naming is Naming.ID else origin.naming


def _with_selectors_apart(origins: Sequence[Origin]) -> list[Origin]:
    """In Prometheus every label counts, except that Ceilometer's series change theirs."""
    namesakes = defaultdict(set)
    for origin in origins:
        if origin.selector and not is_ceilometers(dict(origin.selector)):
            namesakes[origin.resource, origin.meter].add(origin.selector)
    shared = {key: set.intersection(*map(set, each)) for key, each in namesakes.items()}

    def renamed(origin: Origin) -> Origin:
        labels = set(origin.selector)
        own = labels - shared.get((origin.resource, origin.meter), labels)
        differences = ",".join(f"{name}={text}" for name, text in sorted(own))
        return origin._replace(resource=f"{origin.resource}{{{differences}}}") if own else origin

    return list(map(renamed, origins))


@dataclass(frozen=True)
class _Run:
    number: int
    origin: Origin
    labels: Mapping[str, str]
    points: Rows


def _telling_labels(
    runs: Sequence[_Run], ignored: Collection[str], intake: Intake
) -> Iterator[str]:
    """The labels that part these namesakes into series."""
    origin, path = runs[0].origin, intake.files[runs[0].number][0]
    names = dict.fromkeys(name for run in runs for name in run.labels if name not in ignored)
    splits = [split for name in names if len((split := _Split(name, runs)).parts) > 1]
    splits.sort(key=lambda split: (split.name in _PLACES, split.is_numeric, split.name == KEY))
    verdicts = [(split, split.tells(origin.naming, split.name in intake.keys)) for split in splits]
    for split, tells in verdicts:
        if tells:
            intake.notify(path, f"resources are told apart by {split.name!r}")
            yield split.name
            for part in split.by_text(runs).values():
                yield from _telling_labels(part, ignored, intake)
            return
    for split, tells in verdicts:
        told = f"--assume-column '{LABEL}={split.name}'"
        if tells is None:
            key = SeriesKey(origin.resource, origin.meter)
            raise FileError(
                path,
                None,
                f"the points of {key} differ in {split.name!r}: {listed(list(split.parts))}",
                f"If they are of several series, pass {told}. "
                f"If they are of one, pass --assume-column '{IGNORE}={split.name}'",
            )
        if split.name not in _PLACES or (split.name == FILE and origin.naming is Naming.GUESS):
            notice = f"points that differ only in {split.name!r} are read as one series"
            intake.notify(path, f"{notice}; {told} says otherwise")


class _Split:
    """Namesakes, by the text of one label. A run that lacks the label is no evidence."""

    def __init__(self, name: str, runs: Sequence[_Run]) -> None:
        self.name = name
        if name in _PLACES:
            # Gnocchi's coarser granularities repeat the times of its finer ones.
            finest = min(filter(None, (run.origin.granularity for run in runs)), default=0)
            runs = [run for run in runs if run.origin.granularity <= finest]
        self.parts = self.by_text([run for run in runs if name in run.labels])
        self.is_numeric = not is_identifier(name) and all(map(is_number, filter(None, self.parts)))

    def by_text(self, runs: Sequence[_Run]) -> dict[str, list[_Run]]:
        parts = defaultdict(list)
        for run in runs:
            parts[run.labels.get(self.name, "")].append(run)
        return parts

    def tells(self, naming: Naming, is_key: bool) -> bool | None:
        """Whether the label tells series apart, or None if only the user can say."""
        if self.name in _PLACES:
            is_dealt_out = naming is Naming.ID and self.name != FOLDER
            if self._clash() or (not is_dealt_out and self._are_side_by_side()):
                return True if naming is Naming.GUESS or self.name == POSITION else None
            if self.name == FOLDER and naming is not Naming.ID:
                return True if naming is Naming.GUESS else None
            return None if self.name == POSITION and naming is Naming.GUESS else False
        if self._share_times():
            return True
        # A few points of a resource whose state comes and goes can keep a pace by chance.
        if self._are_side_by_side(_NO_ACCIDENT if may_change(self.name) else 2):
            return None if naming is Naming.ID else True
        if sum(len(times) > 1 for text, times in self._times.items() if text or is_key) < 2:
            return False
        # Runs that a file itself keeps apart are stronger evidence than a column that changes.
        if is_key and naming is Naming.GUESS and not self.is_numeric:
            return True
        if may_change(self.name) or (not is_key and (naming is Naming.ID or self.is_numeric)):
            return False
        is_plain = naming is Naming.GUESS and not self.is_numeric and self._follow_one_another()
        return True if is_plain else None

    @cached_property
    def _times(self) -> dict[str, Ints]:
        return {
            text: _ordered(np.concatenate([run.points.times for run in runs]))
            for text, runs in self.parts.items()
        }

    def _follow_one_another(self) -> bool:
        spans = np.array(sorted((times[0], times[-1]) for times in self._times.values()))
        return bool((spans[1:, 0] > spans[:-1, 1]).all())

    def _share_times(self) -> bool:
        if self._follow_one_another():
            return False
        times, counts = np.unique(np.concatenate(list(self._times.values())), return_counts=True)
        # A label with a text for each row, such as a message's id, names samples and not series.
        if len(self.parts) > max(counts.sum() / 2, 1.5 * counts.max()):
            return False
        shared = times[counts > 1]
        return len(shared) > RARE * len(times) or any(
            len(each) > 1 and np.isin(each, shared).mean() > 0.5 for each in self._times.values()
        )

    def _clash(self) -> bool:
        if self._follow_one_another():
            return False
        parts = [Rows.joined([run.points for run in runs]) for runs in self.parts.values()]
        whole = Rows.joined(parts)
        return _clashes(whole) - sum(map(_clashes, parts)) > RARE * len(_ordered(whole.times))

    def _are_side_by_side(self, fewest: int = 2) -> bool:
        """Whether two parts each keep a pace, and one's points fall into the other's usual waits.

        A label that changes, such as a state, leaves a hole wherever it has another text.
        """
        if self._follow_one_another():
            return False
        parts = sorted(self._times.values(), key=len, reverse=True)
        usual = sum(map(len, parts)) / len(parts)
        for times, other in combinations(parts[:_MOST_COMPARED], 2):
            if len(times) < usual / 2 or len(other) < fewest:
                continue
            inside = other[(other > times[0]) & (other < times[-1])]
            after, is_usual = np.searchsorted(times, inside), _usual_waits(times)
            signs = is_usual, _usual_waits(other), is_usual[after - 1] & (times[after] != inside)
            if len(inside) >= min(2, len(is_usual)) and all(each.mean() > 0.7 for each in signs):
                return True
        return False


def takes_turns(rows: Rows) -> bool:
    """Whether a few whole numbers each keep a pace, but not the even one of a meter that cycles."""
    times, values, _ = rows.at(slice(_ROWS_JUDGED))
    if len(values) < _NO_ACCIDENT or (values % 1).any() or (np.diff(values) == 0).mean() > 0.1:
        return False
    parts = [times[values == value] for value in np.unique(values)]
    if not all(len(each) > 3 and _usual_waits(each).mean() > 0.9 for each in parts):
        return False
    wait, *own = (np.quantile(np.diff(each), 0.5, method="lower") for each in (times, *parts))
    return bool(max(own) < 1.25 * min(own) and abs(wait * len(own) / own[0] - 1) > 0.25)


def _usual_waits(times: Ints) -> Mask:
    waits = np.diff(times)
    return np.asarray(np.abs(waits / np.quantile(waits, 0.5, method="lower") - 1) < 0.25)


def _ordered(times: Ints) -> Ints:
    return times if (np.diff(times) > 0).all() else np.unique(times)


def _clashes(rows: Rows) -> int:
    """How many different values there are beyond one at each time."""
    times, values, _ = rows.at(np.lexsort((rows.values, rows.times)))
    return int(np.count_nonzero((np.diff(times) == 0) & (np.diff(values) != 0)))
