"""What a profile source says."""

from dataclasses import dataclass

from ceilometer_tiered._core.profile import Profile, Selector


@dataclass(frozen=True)
class Dependency:
    """Both are resource ids."""

    dependent: str
    depends_on: str


@dataclass(frozen=True)
class Correlation:
    """Two meters that move together on each resource that the selector picks."""

    leader: str
    follower: str
    selector: Selector


@dataclass(frozen=True)
class Charge:
    """How the selected series are charged: a calculation's name, or a REST class's URL."""

    selector: Selector
    calculation: str
    unit: str = ""
    factor: float = 1


@dataclass(frozen=True)
class Answer:
    """Each profile's name says where it came from, such as 'alarm cpu-high (0b1c...)'."""

    profiles: tuple[Profile, ...] = ()
    dependencies: tuple[Dependency, ...] = ()
    correlations: tuple[Correlation, ...] = ()
    charges: tuple[Charge, ...] = ()
    warnings: tuple[str, ...] = ()
