"""Presets: everything that steers learning. The defaults are in policies/presets/balanced.yaml."""

import math
from dataclasses import dataclass
from pathlib import Path
from zoneinfo import ZoneInfo

from ceilometer_tiered.core import Field, StrEnum, TieredError, suggest
from ceilometer_tiered.core.plan import Tuning
from ceilometer_tiered.core.policy import matches_any
from ceilometer_tiered.core.schedule import divides_a_day
from ceilometer_tiered.core.times import DAY, MINUTE, WEEK, parse_zone
from ceilometer_tiered.files import SHIPPED, read_yaml

DEFAULT_PRESET = "balanced"
PRESET_KEYS = (
    "format", "extends", "budget", "floor", "longest_floor", "time_zone", "tolerance", "storage",
    "change_points", "tiers", "sampler", "watch",
)  # fmt: skip
# Not ruptures' cosine: in one dimension it sees only the sign.
COSTS = ("l2", "l1", "normal", "rbf", "rank", "mahalanobis", "ar", "clinear")
_PRESETS = SHIPPED / "presets"


class Search(StrEnum):
    EXACT = "exact"
    PELT = "pelt"
    KERNEL = "kernel"
    BINSEG = "binseg"
    BOTTOMUP = "bottomup"
    WINDOW = "window"


class TieringMethod(StrEnum):
    SIMILARITY = "similarity"
    BANDS = "bands"


class Basis(StrEnum):
    """What a tolerance is measured against."""

    FLEET = "fleet"
    OWN = "own"
    ABSOLUTE = "absolute"


_COSTS_OF_SEARCH = {
    Search.EXACT: ("l2",),
    Search.KERNEL: ("l2", "rbf"),
    # With clinear, the window search passes over a plain step.
    Search.WINDOW: tuple(cost for cost in COSTS if cost != "clinear"),
}


@dataclass(frozen=True)
class ToleranceRule:
    basis: Basis
    amount: float


@dataclass(frozen=True)
class Tolerances:
    default: ToleranceRule
    meters: tuple[tuple[str, ToleranceRule], ...] = ()

    def rule_for(self, meter: str) -> ToleranceRule:
        return next((r for glob, r in self.meters if matches_any(meter, (glob,))), self.default)


@dataclass(frozen=True)
class ChangePointSettings:
    search: Search
    cost: str
    penalty: float
    window: int

    def __post_init__(self) -> None:
        costs = _COSTS_OF_SEARCH.get(self.search, COSTS)
        if self.cost not in costs:
            raise TieredError(
                f"the {self.search} search has no {self.cost} cost",
                f"Use the pelt or binseg search, or one of these costs: {', '.join(costs)}",
            )


@dataclass(frozen=True)
class Settings:
    name: str
    budget: float
    floor: int
    longest_floor: int
    zone: ZoneInfo
    tolerances: Tolerances
    deadband: float
    change_points: ChangePointSettings
    method: TieringMethod
    most_tiers: int
    slot: int
    alphabet: int
    short_memory: int
    long_memory: int
    fit_weights: bool

    @property
    def tuning(self) -> Tuning:
        """The part of a plan's tuning that is set, and not learned."""
        return Tuning(self.budget, short_memory=self.short_memory, long_memory=self.long_memory)


def shipped_presets() -> dict[str, Path]:
    return {path.stem: path for path in _PRESETS.glob("*.yaml")}


def load_preset(name: str = DEFAULT_PRESET) -> Settings:
    """A shipped preset by name, or a preset file by path."""
    shipped = shipped_presets()
    path = shipped.get(name.lower(), Path(name))
    if not path.suffix and not path.exists():
        raise TieredError(f"there is no preset or file named {name!r}", suggest(name, shipped))

    def interpret(document: Field) -> Settings:
        document.require_format(1).allow(PRESET_KEYS)
        parents = {document["extends"].one_of(shipped, DEFAULT_PRESET): None, DEFAULT_PRESET: None}
        layers = [document, *(read_yaml(shipped[each], lambda field: field) for each in parents)]
        return _decode(path.stem, layers)

    return read_yaml(path, interpret)


def _decode(name: str, layers: list[Field]) -> Settings:
    def setting(*keys: str) -> Field:
        fields = layers
        for key in keys:
            fields = [field[key] for field in fields]
        return next(field for field in fields if field)

    own = layers[0]
    # The keep-alives, `drift_memory` and `watch` are in presets that users stored, and do nothing.
    own["storage"].allow(("deadband", "keep_alive"))
    own["change_points"].allow(("search", "cost", "penalty", "window"))
    own["tiers"].allow(("method", "most", "slot", "alphabet"))
    own["sampler"].allow(("short_memory", "long_memory", "drift_memory", "fit_weights"))
    own["watch"].allow(("own_level", "steady_keep_alive"))
    search = setting("change_points", "search").choice(Search)
    cost = setting("change_points", "cost")
    penalty = setting("change_points", "penalty").number(1e-6)
    window = setting("change_points", "window").integer(4)
    try:
        change_points = ChangePointSettings(search, cost.one_of(COSTS), penalty, window)
    except TieredError as error:
        cost.fail(error.cause, error.remedy)
    floor = setting("floor").integer(1, WEEK)
    # A floor that a preset sets is a limit, unless it also says how far to go.
    limiting = next(each for each in layers if each["longest_floor"] or each["floor"])
    longest_floor = limiting["longest_floor"].integer(1, WEEK, floor)
    slot = setting("tiers", "slot")
    if not divides_a_day(seconds := slot.integer(MINUTE, DAY)):
        slot.fail(
            f"a slot of {seconds} s does not divide a day into whole minutes",
            "Use 300, 900 or 3600, for example",
        )
    return Settings(
        name=name,
        budget=setting("budget").number(0.001, 1),
        floor=floor,
        longest_floor=max(floor, longest_floor),
        zone=setting("time_zone").parsed(parse_zone),
        tolerances=_decode_tolerances([layer["tolerance"] for layer in layers]),
        deadband=setting("storage", "deadband").number(0),
        change_points=change_points,
        method=setting("tiers", "method").choice(TieringMethod),
        most_tiers=setting("tiers", "most").integer(1, 1024),
        slot=seconds,
        alphabet=setting("tiers", "alphabet").integer(2, 26),
        short_memory=setting("sampler", "short_memory").integer(1, WEEK),
        long_memory=setting("sampler", "long_memory").integer(1, WEEK),
        fit_weights=setting("sampler", "fit_weights").boolean(),
    )


def _decode_tolerances(layers: list[Field]) -> Tolerances:
    layers[0].allow((*Basis, "meters"))
    default = next(layer for layer in layers if any(layer[basis] for basis in Basis))
    meters = tuple(
        (glob, _decode_rule(rule.allow(list(Basis))))
        for layer in layers
        for glob, rule in layer["meters"].entries()
    )
    return Tolerances(_decode_rule(default), meters)


def _decode_rule(rule: Field) -> ToleranceRule:
    given = [basis for basis in Basis if rule[basis]]
    if len(given) != 1:
        rule.fail("a tolerance needs exactly one basis", "Give one of fleet, own and absolute")
    # The other two are shares, where 10 would be a slip for 10%.
    most = math.inf if given[0] is Basis.ABSOLUTE else 1
    return ToleranceRule(given[0], rule[given[0]].number(0, most))
