"""Reading and writing the documents that people and agents share."""

from ceilometer_tiered.files.documents import (
    SHIPPED,
    json_line,
    load_mapping,
    load_plan,
    load_profiles,
    load_rule_set,
    read_json,
    read_yaml,
    require_few_values,
    require_plain_spaces,
    save_plan,
    sniff_json,
)
from ceilometer_tiered.files.text import (
    FileError,
    decode,
    read_bytes,
    replacing,
    unfenced,
    unreadable,
)

__all__ = [
    "SHIPPED",
    "FileError",
    "decode",
    "json_line",
    "load_mapping",
    "load_plan",
    "load_profiles",
    "load_rule_set",
    "read_bytes",
    "read_json",
    "read_yaml",
    "replacing",
    "require_few_values",
    "require_plain_spaces",
    "save_plan",
    "sniff_json",
    "unfenced",
    "unreadable",
]
