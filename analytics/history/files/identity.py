"""Which runs of points are one series. Whatever tells two apart becomes part of their names.

Runs that share a resource and a meter are compared by each label in which they differ. The label
joins the name, or is shown to describe one series, or else the files are refused.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np

from analytics.common.arrays import Ints, Mask
from analytics.history.files import columns as known
from analytics.history.files.columns import FILE, FOLDER, IGNORE, KEY, LABEL, POSITION, SHEET
from analytics.history.files.intake import Intake
from analytics.history.files.origins import Naming, Origin, finest_granularity
from analytics.history.files.values import is_number
from analytics.history.labels import is_ceilometers
from analytics.history.spill import Rows
from ceilometer_tiered.core import SeriesKey
from ceilometer_tiered.files import FileError

# Fewer clashes than this are accidents, as when the clocks go back, and not a second series.
RARE = 0.01
# Where points were found. One series may well be cut up by these, and its parts may overlap.
_PLACES = (FOLDER, FILE, SHEET, POSITION)
_MOST_COMPARED, _NO_ACCIDENT, _ROWS_JUDGED = 8, 8, 1000


class _Run(NamedTuple):
    number: int
    origin: Origin
    labels: Mapping[str, str]
    points: Rows


def series_of(intake: Intake) -> dict[SeriesKey, list[int]]:
    """The numbers of each series' origins."""
    origins = _with_selectors_apart(list(intake.numbers))
    labels = [dict(origin.labels) for origin in origins]
    names = list(dict.fromkeys(name for each in labels for name in each))
    told, telling = defaultdict[str, set[str]](set), defaultdict[object, set[str]](set)
    for role, header in intake.dialect.columns:
        if not header.isdigit() and (at := known.position_of(header, names)) is not None:
            told[role].add(names[at])
    namesakes, guesses, series = defaultdict(list), defaultdict(set), defaultdict(list)
    for number, origin in enumerate(origins):
        chosen = map(labels[number].get, sorted(told[LABEL]))
        namesakes[origin.resource, origin.meter, origin.selector, *chosen].append(number)
        guesses[origin.meter, origin.naming].add(origin.resource)
    doubtful = [each for each in namesakes.values() if len({origins[n].labels for n in each}) > 1]
    for points in intake.spill.load_each(doubtful):
        runs = [_Run(n, origins[n], labels[n], rows) for n, rows in points.items()]
        found = set(_telling_labels(runs, told[IGNORE], intake))
        for run in runs:
            telling[_scope(run.origin)] |= found
    for number, origin in enumerate(origins):
        joining = told[LABEL] | telling.get(_scope(origin), set())
        parts = [labels[number].get(name, "") for name in names if name in joining]
        # A guessed name gives way to a label, unless it tells series apart too.
        is_idle = origin.naming is Naming.GUESS and len(guesses[origin.meter, origin.naming]) == 1
        if not (is_idle and any(parts)) and parts[:1] != [origin.resource]:
            parts.insert(0, origin.resource)
        series[SeriesKey("/".join(parts).rstrip("/"), origin.meter)].append(number)
    return series


def _scope(origin: Origin) -> object:
    """Which series are named alike. An id is never changed for the sake of another resource."""
    return origin.resource if origin.naming is Naming.ID else origin.naming


def _with_selectors_apart(origins: list[Origin]) -> list[Origin]:
    """In Prometheus every label counts, except that Ceilometer's series change theirs."""
    shared: dict[tuple[str, str], set[tuple[str, str]]] = {}
    for each in (o for o in origins if o.selector and not is_ceilometers(dict(o.selector))):
        shared.setdefault(each[:2], set(each.selector)).intersection_update(each.selector)
    for number, each in enumerate(origins):
        own = (pair for pair in each.selector if pair not in shared.get(each[:2], each.selector))
        if differences := ",".join(map("=".join, own)):
            origins[number] = each._replace(resource=f"{each.resource}{{{differences}}}")
    return origins


def _telling_labels(runs: list[_Run], ignored: Collection[str], intake: Intake) -> Iterator[str]:
    """The labels that part these namesakes into series."""
    origin, path = runs[0].origin, intake.files[runs[0].number][0]
    names = dict.fromkeys(name for run in runs for name in run.labels if name not in ignored)
    finest = finest_granularity(run.origin for run in runs)
    fine = [run for run in runs if run.origin.granularity <= finest]
    # A run that lacks the label is no evidence.
    having = {n: [r for r in (fine if n in _PLACES else runs) if n in r.labels] for n in names}
    splits = [_Split(n, parts) for n in names if len(parts := _by_text(having[n], n)) > 1]
    splits.sort(key=lambda split: (split.name in _PLACES, split.is_numeric, split.name == KEY))
    verdicts = {split: split.tells(origin.naming, split.name in intake.keys) for split in splits}
    if split := next(filter(verdicts.get, splits), None):
        intake.notify(path, f"resources are told apart by {split.name!r}")
        yield split.name
        for part in _by_text(runs, split.name).values():
            yield from _telling_labels(part, ignored, intake)
        return
    for split in splits:
        told, untold = (f"--assume-column '{role}={split.name}'" for role in (LABEL, IGNORE))
        if verdicts[split] is None:
            key, texts = SeriesKey(origin.resource, origin.meter), known.listed(list(split.parts))
            cause = f"the points of {key} differ in {split.name!r}: {texts}"
            remedy = f"If they are of several series, pass {told}. If of one, pass {untold}"
            raise FileError(path, None, cause, remedy)
        if split.name not in _PLACES or (split.name == FILE and origin.naming is Naming.GUESS):
            notice = f"points that differ only in {split.name!r} are read as one series"
            intake.notify(path, f"{notice}; {told} says otherwise")


def _by_text(runs: Sequence[_Run], name: str) -> dict[str, list[_Run]]:
    parts = defaultdict(list)
    for run in runs:
        parts[run.labels.get(name, "")].append(run)
    return parts


class _Split:
    """Namesakes, by the text of one label."""

    def __init__(self, name: str, parts: Mapping[str, list[_Run]]) -> None:
        self.name = name
        self.is_numeric = not known.is_identifier(name) and all(map(is_number, filter(None, parts)))
        self.parts = {text: Rows.merged([r.points for r in runs]) for text, runs in parts.items()}
        self._times = [rows.times[rows.firsts()] for rows in self.parts.values()]
        spans = sorted((times[0], times[-1]) for times in self._times)
        self._overlap = any(end >= start for (_, end), (start, _) in pairwise(spans))

    def tells(self, naming: Naming, is_key: bool) -> bool | None:
        """Whether the label tells series apart, or None if only the user can say."""
        is_guess, may_change = naming is Naming.GUESS, known.may_change(self.name)
        if self.name in _PLACES:
            is_dealt_out = naming is Naming.ID and self.name != FOLDER
            if self._overlap and (self._clash() or (not is_dealt_out and self._side_by_side(2))):
                return is_guess or self.name == POSITION or None
            if self.name == FOLDER and naming is not Naming.ID:
                return is_guess or None
            return None if self.name == POSITION and is_guess else False
        if self._overlap and self._share_times():
            return True
        # A few points of a resource whose state comes and goes can keep a pace by chance.
        if self._overlap and self._side_by_side(_NO_ACCIDENT if may_change else 2):
            return None if naming is Naming.ID else True
        sizes = zip(self.parts, map(len, self._times), strict=True)
        if sum(size > 1 for text, size in sizes if text or is_key) < 2:
            return False
        # Runs that a file itself keeps apart are stronger evidence than a column that changes.
        if is_key and is_guess and not self.is_numeric:
            return True
        if may_change or (not is_key and (naming is Naming.ID or self.is_numeric)):
            return False
        return (is_guess and not self.is_numeric and not self._overlap) or None

    def _share_times(self) -> bool:
        times, counts = np.unique(np.concatenate(self._times), return_counts=True)
        # A label with a text for each row, such as a message's id, names samples and not series.
        if len(self.parts) > max(counts.sum() / 2, 1.5 * counts.max()):
            return False
        shared = times[counts > 1]
        is_mostly = (len(each) > 1 and np.isin(each, shared).mean() > 0.5 for each in self._times)
        return len(shared) > RARE * len(times) or any(is_mostly)

    def _clash(self) -> bool:
        whole = Rows.merged(list(self.parts.values()))
        own = np.concatenate([rows.clashes() for rows in self.parts.values()])
        return bool(len(np.setdiff1d(whole.clashes(), own)) > RARE * whole.firsts().sum())

    def _side_by_side(self, fewest: int) -> bool:
        """Whether two parts each keep a pace, and one's points fall into the other's usual waits.

        A label that changes, such as a state, leaves a hole wherever it has another text.
        """
        parts = sorted(self._times, key=len, reverse=True)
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
