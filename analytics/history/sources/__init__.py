"""Reading history from any mix of files, Gnocchi and Prometheus."""

from analytics.history._files.formats.parquet import write_parquet
from analytics.history._files.reader import read_history
from analytics.history._servers.gnocchi.api import GnocchiApi
from analytics.history.sources._open import HistorySource, open_history
from analytics.history.sources._stream import Workspace, stream_history

__all__ = [
    "GnocchiApi",
    "HistorySource",
    "Workspace",
    "open_history",
    "read_history",
    "stream_history",
    "write_parquet",
]
