"""The settings that steer learning. Needs no NumPy."""

from analytics.presets._settings import (
    COSTS,
    DEFAULT_PRESET,
    PRESET_KEYS,
    Basis,
    ChangePointSettings,
    Search,
    Settings,
    TieringMethod,
    ToleranceRule,
    Tolerances,
    load_preset,
    shipped_presets,
)

__all__ = [
    "COSTS",
    "DEFAULT_PRESET",
    "PRESET_KEYS",
    "Basis",
    "ChangePointSettings",
    "Search",
    "Settings",
    "TieringMethod",
    "ToleranceRule",
    "Tolerances",
    "load_preset",
    "shipped_presets",
]
