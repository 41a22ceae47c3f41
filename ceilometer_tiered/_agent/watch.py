"""The watch: when to look, which meters that covers, and feeding the stock pollsters from it."""

import threading
from collections.abc import Iterable, Sequence
from typing import Any

from oslo_log import log

from ceilometer_tiered._agent.look import CALLS, LOOKS_BEFORE_REREADING, LibvirtLook, LookError
from ceilometer_tiered._agent.wiring import Wiring

LOG = log.getLogger(__name__)

_INSTANCES = "local_instances"
# Each would find the guests' monitors held by the other, and take the guests for busy.
_ONE_LOOK_AT_A_TIME = threading.Lock()


class Watch:
    def __init__(self, wiring: Wiring, enabled: bool) -> None:
        everything = [each for group in wiring.wrapped_pollsters.values() for each in group]
        # Repeated pollsters rest while there are looks.
        asking = [each for each in everything if each.call in CALLS and not each.repeated]
        self._covered = {each.call for each in asking}
        self._every = max(1, wiring.interval // wiring.tick)
        self._unwatched = {each.name for each in everything if not each.has_look}
        self._look = (
            LibvirtLook.through(asking[0].pollster.inspector) if enabled and asking else None
        )
        self._failure: str | None = None
        self._last_number: int | None = None
        self._calls: set[str] = set()
        self._in_use = False
        self._discovered: dict[str, Any] = {}
        self._outline: object = None
        self._reuses = 0

    @property
    def works(self) -> bool:
        return self._look is not None and self._failure is None

    def begin(self, number: int, wanted: bool) -> bool:
        """Take a look if the default interval has come round. Return whether one was asked for."""
        last, self._last_number = self._last_number, number if wanted else None
        self._calls, self._in_use = set(), wanted
        due = last is None or number // self._every != last // self._every
        if not (self._look and wanted and due):
            return False
        try:
            with _ONE_LOOK_AT_A_TIME:
                self._look.take(self._covered)
        except LookError as error:
            if self._failure is None:
                LOG.warning("The look failed, so series are polled by their schedules: %s", error)
            self._failure = str(error)
        else:
            if self._failure is not None:
                LOG.info("The look works again.")
            self._failure, self._calls = None, self._covered
        return True

    def discovery_cache(self, conf: Any) -> dict[str, Any]:
        """For this tick. Finding the instances again would cost nearly as much as the look.

        So the last ones found are reused while the look shows that none has changed.
        """
        if not (self._look and self._calls):
            return {}
        last, self._outline = self._outline, self._look.outline()
        self._reuses += 1
        if (
            self._outline == last
            and self._reuses < LOOKS_BEFORE_REREADING
            and _INSTANCES in self._discovered
            and conf.compute.instance_discovery_method == "libvirt_metadata"
        ):
            self._discovered = {_INSTANCES: self._discovered[_INSTANCES]}
        else:
            self._discovered, self._reuses = {}, 0
        return self._discovered

    def feed(self, cache: dict[str, Any], instance: Any, calls: Iterable[str]) -> int:
        """Put the look's answers where the stock pollsters seek theirs. Return how many."""
        look, answered = self._look, 0
        if look is None or self._failure or not self._in_use:
            return 0
        for call in calls:
            if not call.startswith("inspect_") or instance.id in cache.get(call, ()):
                continue
            try:
                found = look.inspect(instance, call) if call in self._calls else None
            except Exception as error:
                # The stock pollster then asks for itself, and reports what is wrong.
                LOG.debug("The look has no %s for %s: %s", call, instance.id, error)
                found = None
            if found is None and call != "inspect_vnics" and look.is_busy(instance):
                # A poll would wait for the guest, and every other guest with it.
                found = []
            if found is not None:
                cache.setdefault(call, {})[instance.id] = look.taken_at, found
                answered += 1
        return answered

    @staticmethod
    def describe(watches: Sequence["Watch"], enabled: bool, series: int) -> dict[str, object]:
        """For the agent's report."""
        looking = any(each._look for each in watches)
        failure = next(filter(None, (each._failure for each in watches)), None)
        state, reason = ("failed", failure) if failure else ("on", None)
        if not enabled:
            state, reason = "off", "[tiered] watch is false"
        elif not looking:
            state, reason = "unavailable", "none of these meters comes from libvirt with qemu"
        unwatched = sorted({name for each in watches if looking for name in each._unwatched})
        return {"state": state, "reason": reason, "series": series, "unwatched_meters": unwatched}
