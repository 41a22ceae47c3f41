"""What profile sources say: profiles, dependencies, correlations and charges."""

from analytics.profiling._answer import (
    Answer,
    Charge,
    Correlation,
    Dependency,
    decode_answer,
    encode_answer,
)
from analytics.profiling._charges import (
    CALCULATIONS,
    CALCULATIONS_GROUP,
    calculation_names,
    decode_charges,
    decode_factor,
    decode_fraction,
    parse_fraction,
)

__all__ = [
    "CALCULATIONS",
    "CALCULATIONS_GROUP",
    "Answer",
    "Charge",
    "Correlation",
    "Dependency",
    "calculation_names",
    "decode_answer",
    "decode_charges",
    "decode_factor",
    "decode_fraction",
    "encode_answer",
    "parse_fraction",
]
