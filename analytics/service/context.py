"""What every part of the service is given."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path

from keystoneauth1.session import Session
from oslo_config import cfg

from analytics.common.keystone import register_auth_options, session_from_conf
from analytics.profile_sources.loading import open_sources, register_source_options
from analytics.profile_sources.source import Source
from analytics.service.options import CREDENTIALS, OPTIONS
from analytics.store.database import Database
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
        """The policy mapping. It is read again when its file changes."""
        if not (path := self.conf.learning.policies):
            return _mapping_at(None)
        with suppress(OSError):
            found = Path(path).stat()
            return _mapping_at(Path(path), found.st_ino, found.st_ctime_ns, found.st_size)
        return load_mapping(Path(path))

    @cached_property
    def sources(self) -> dict[str, Source]:
        return dict(open_sources(self.conf, self.session, self.mapping().flags))


@lru_cache(maxsize=2)
def _mapping_at(path: Path | None, *_version: int) -> PolicyMapping:
    return load_mapping(path)
