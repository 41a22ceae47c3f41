"""The service's processes, and their configuration."""

from analytics.daemon._application import create_app
from analytics.daemon._config import load_config, start_logging
from analytics.daemon._downloads import DownloadLimit
from analytics.daemon._http_worker import HttpWorker
from analytics.daemon._serve import serve

__all__ = ["DownloadLimit", "HttpWorker", "create_app", "load_config", "serve", "start_logging"]
