"""What every part of the service is given."""

import time
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from keystoneauth1.session import Session
from oslo_config import cfg

from analytics.http import register_auth_options, session_from_conf
from analytics.profile_sources import Source, open_sources, register_source_options
from analytics.service._options import CREDENTIALS, OPTIONS
from analytics.store import Database
from ceilometer_tiered.core.policy import PolicyMapping
from ceilometer_tiered.files import load_mapping


def register_options(conf: cfg.ConfigOpts) -> None:
    for group, options in OPTIONS.items():
        conf.register_opts(options, group)
    register_auth_options(conf, CREDENTIALS)
    register_source_options(conf)


class Context:
    def __init__(self, conf: cfg.ConfigOpts, clock: Callable[[], float] = time.time) -> None:
        self.conf = conf
        self.database = Database(conf.database.connection)
        self._clock = clock
        self._session: Session | None = None

    def now(self) -> int:
        return int(self._clock())

    def session(self) -> Session:
        self._session = self._session or session_from_conf(self.conf, CREDENTIALS)
        return self._session

    def mapping(self) -> PolicyMapping:
        """The policy mapping, read afresh so that an edit takes effect at the next sync."""
        path = self.conf.learning.policies
        return load_mapping(Path(path) if path else None)

    @cached_property
    def sources(self) -> dict[str, Source]:
        return dict(open_sources(self.conf, self.session, self.mapping().flags))
