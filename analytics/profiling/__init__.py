"""What profile sources say: profiles, dependencies, correlations and charges."""

from analytics.profiling.answer import (
    Answer,
    Charge,
    Correlation,
    Dependency,
    decode_answer,
    encode_answer,
)
from analytics.profiling.charges import (
    CALCULATIONS,
    CALCULATIONS_GROUP,
    calculation_names,
    decode_charges,
    decode_factor,
    decode_fraction,
    parse_fraction,
)
from analytics.profiling.hourly import UNSUPPORTED, HourlyRule, decode_hourly_rule, rated_metadata

__all__ = [
    "CALCULATIONS",
    "CALCULATIONS_GROUP",
    "UNSUPPORTED",
    "Answer",
    "Charge",
    "Correlation",
    "Dependency",
    "HourlyRule",
    "calculation_names",
    "decode_answer",
    "decode_charges",
    "decode_factor",
    "decode_fraction",
    "decode_hourly_rule",
    "encode_answer",
    "parse_fraction",
    "rated_metadata",
]
