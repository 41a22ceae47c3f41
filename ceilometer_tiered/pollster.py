"""The pollsters that polling.yaml names, and the discovery that wakes them."""

import threading
from typing import Any

from ceilometer.polling import plugin_base
from oslo_config import cfg
from oslo_log import log

from ceilometer_tiered import opts
from ceilometer_tiered.agent.poller import Poller
from ceilometer_tiered.agent.wiring import own_sources

LOG = log.getLogger(__name__)

# Half of the time that the agent is given to stop by default, in case the broker is down.
_SECONDS_TO_STOP = 30
_MOST_TOKENS = 100_000


class _TieredPollster(plugin_base.PollsterBase):
    """Runs the stock pollsters that its source lists under `tiered`, and sends their batch."""

    _name: str
    default_discovery = "tiered_tick"

    def __init__(self, conf: cfg.ConfigOpts) -> None:
        # The agent's options are on the object that it hands over, not on the global one.
        opts.register_opts(conf)
        super().__init__(conf)
        self._poller: Poller | None = None
        # A source with '*' may run this pollster at the same time.
        self._running = threading.Lock()

    def get_samples(self, manager: Any, cache: object, resources: object) -> list[Any]:
        with self._running:
            if self._poller is None and (sources := own_sources(manager, self._name)):
                self._poller = Poller(manager, self._name, sources)
                _finish_at_stop(manager, self._poller)
            if self._poller:
                self._poller.poll()
        return []


class ComputePollster(_TieredPollster):
    _name = "tiered.compute"


class CentralPollster(_TieredPollster):
    _name = "tiered.central"


class IpmiPollster(_TieredPollster):
    _name = "tiered.ipmi"


class TickDiscovery(plugin_base.DiscoveryBase):
    """Finds one token, so that a tiered pollster runs at every tick on every agent."""

    group_id = "tiered"

    def discover(self, manager: Any, param: str | None = None) -> list[str]:
        """Agents that coordinate share out what is found, so pick one that falls to this agent."""
        tokens = (_Token(f"tick-{number}") for number in range(_MOST_TOKENS))
        if not manager.partition_coordinator:
            return [next(tokens)]
        ring = manager.hashrings[manager.construct_group_id(self.group_id)]
        return [next((each for each in tokens if ring.belongs_to_self(str(each))), _Token("tick"))]


class _Token(str):
    """Under a source with '*' the agent compares it with instances, which read the other's id."""

    id = None


def _finish_at_stop(manager: Any, poller: Poller) -> None:
    """Pollsters have no hook for this, and the agent exits without running atexit handlers."""
    stop_polling = manager.stop_pollsters_tasks

    def stop_and_finish() -> None:
        stop_polling()
        finishing = threading.Thread(target=poller.finish, daemon=True)
        finishing.start()
        finishing.join(_SECONDS_TO_STOP)
        if finishing.is_alive():
            LOG.warning("The last readings could not be sent within %d s.", _SECONDS_TO_STOP)

    manager.stop_pollsters_tasks = stop_and_finish
