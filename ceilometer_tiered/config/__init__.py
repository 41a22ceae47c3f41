"""A node's ceilometer.conf, polling.yaml and pipeline.yaml, read as its agents read them."""

from ceilometer_tiered.config._conf import (
    DEFAULT_PIPELINE,
    find_file,
    load_yaml,
    parse_conf,
    read_conf,
    read_text,
    require_options,
)
from ceilometer_tiered.config._pipeline import SinkPublisher, completed, parse_pipeline, scheme_of
from ceilometer_tiered.config._polling import (
    NAMESPACES,
    SOURCE_KEY,
    WATCHED_CALLS,
    WRAPPERS,
    PollingEntry,
    PollingFile,
    WrappedSource,
    as_wrapped,
    decode_wrapped,
    is_tiered,
    parse_polling,
    stock_pollsters,
    watchable_pollsters,
)
from ceilometer_tiered.config._releases import (
    WITHOUT_A_CALL,
    exports_to_prometheus,
    sends_notifications,
    threads_an_interval,
)

__all__ = [
    "DEFAULT_PIPELINE",
    "NAMESPACES",
    "SOURCE_KEY",
    "WATCHED_CALLS",
    "WITHOUT_A_CALL",
    "WRAPPERS",
    "PollingEntry",
    "PollingFile",
    "SinkPublisher",
    "WrappedSource",
    "as_wrapped",
    "completed",
    "decode_wrapped",
    "exports_to_prometheus",
    "find_file",
    "is_tiered",
    "load_yaml",
    "parse_conf",
    "parse_pipeline",
    "parse_polling",
    "read_conf",
    "read_text",
    "require_options",
    "scheme_of",
    "sends_notifications",
    "stock_pollsters",
    "threads_an_interval",
    "watchable_pollsters",
]
