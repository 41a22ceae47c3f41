"""The real API over a site's service."""

import socket

from analytics.api.auth import API_OPTIONS
from analytics.daemon import create_app
from tests.support.plans import assign_stock, make_plan
from tests.support.service.site import Site


def site_with_api(folder, **options):
    site = Site(f"sqlite:///{folder}/tiered.db")
    site.conf.register_opts(API_OPTIONS, "api")
    site.set("api", **options)
    site.app = create_app(site.service)
    return site


def small_plan(tier="quiet"):
    return make_plan(assign_stock("vm", "cpu", tier=tier) | assign_stock("acct/box", "size"))


def unused_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]
