"""The service's processes, and their configuration."""

from analytics.daemon.application import create_app
from analytics.daemon.config import load_config, start_logging
from analytics.daemon.downloads import DownloadLimit
from analytics.daemon.http_worker import HttpWorker
from analytics.daemon.server import serve

__all__ = ["DownloadLimit", "HttpWorker", "create_app", "load_config", "serve", "start_logging"]
