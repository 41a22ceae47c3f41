"""The entry point for WSGI servers.

It reads /etc/ceilometer-tiered/ceilometer-tiered.conf, or the file that TIERED_CONFIG_FILE names.
"""

import os

from analytics.daemon import DownloadLimit, create_app, load_config, start_logging
from analytics.service.service import Service

__all__ = ["application"]

_conf = load_config([path] if (path := os.getenv("TIERED_CONFIG_FILE")) else [])
start_logging(_conf)
application = create_app(Service(_conf))
application.wsgi_app = DownloadLimit(application.wsgi_app)  # type: ignore[method-assign]
