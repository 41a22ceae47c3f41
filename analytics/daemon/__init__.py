"""The service's processes, and their configuration."""

from analytics.daemon.application import DownloadLimit, create_app
from analytics.daemon.config import load_config, start_logging
from analytics.daemon.server import HttpWorker, serve

__all__ = ["DownloadLimit", "HttpWorker", "create_app", "load_config", "serve", "start_logging"]
