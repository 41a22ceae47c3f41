"""The pollsters that polling.yaml names, and the discovery that wakes them."""

import threading
from collections.abc import Iterator
from typing import Any

from ceilometer.polling import plugin_base
from oslo_config import cfg

from ceilometer_tiered import opts
from ceilometer_tiered._agent import partition
from ceilometer_tiered._agent.poller import Poller
from ceilometer_tiered._agent.shutdown import call_after_last_tick

__all__ = ["CentralPollster", "ComputePollster", "IpmiPollster", "TickDiscovery"]


class _TieredPollster(plugin_base.PollsterBase):
    """Calls the stock pollsters that its source lists under `tiered`, for whatever is due."""

    _name: str
    default_discovery = "tiered_tick"

    def __init__(self, conf: cfg.ConfigOpts) -> None:
        # The agent's options are on the object that it hands over, not on the global one.
        opts.register_opts(conf)
        super().__init__(conf)
        self._poller: Poller | None = None
        self._claiming = threading.Lock()
        self._runner: tuple[threading.Thread, object] | None = None

    def get_samples(self, manager: Any, cache: dict[str, Any], resources: object) -> Iterator[Any]:
        runner = threading.current_thread(), object()
        if not self._claim(runner):
            return
        try:
            if self._poller is None:
                self._poller = Poller(manager, self._name)
                call_after_last_tick(manager, self._poller.finish)
            yield from self._poller.poll(cache)
        finally:
            with self._claiming:
                if self._runner is runner:
                    self._runner = None

    def _claim(self, runner: tuple[threading.Thread, object]) -> bool:
        """Whether this thread may poll. A source with '*' may run this pollster at the same time.

        A lock would not do. When a send fails the agent drops the run, which is closed only when
        it is collected. From Ceilometer 25 the run's thread ends then. Before, it is reused.
        """
        with self._claiming:
            other = self._runner[0] if self._runner else None
            if other is not None and other is not runner[0] and other.is_alive():
                return False
            self._runner = runner
            return True


class ComputePollster(_TieredPollster):
    _name = "tiered.compute"


class CentralPollster(_TieredPollster):
    _name = "tiered.central"


class IpmiPollster(_TieredPollster):
    _name = "tiered.ipmi"


class TickDiscovery(plugin_base.DiscoveryBase):
    """Finds one token, so that a tiered pollster runs at every tick on every agent.

    The pollster then runs the wrapped pollsters' own discoveries, and only when it needs them.
    """

    group_id = partition.GROUP

    def discover(self, manager: Any, param: str | None = None) -> list[str]:
        return [_Token(partition.own_token(manager))]


class _Token(str):
    """Under a source with '*' the agent compares it with instances, which read the other's id."""

    id = None
