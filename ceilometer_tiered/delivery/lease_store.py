"""The last good answer from the service, in memory and on disk."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from oslo_log import log

from ceilometer_tiered.core import Field, TieredError
from ceilometer_tiered.core.plan import AS_STOCK, EffectivePlan
from ceilometer_tiered.delivery.envelope import (
    Lease,
    digest_of,
    open_lease,
    read_content,
    trusted_keys,
)
from ceilometer_tiered.files import read_json, replacing

LOG = log.getLogger(__name__)


@dataclass(frozen=True)
class LeasedPlan:
    lease: Lease
    effective_plan: EffectivePlan


class LeaseStore:
    """The lease and the content are two files, so that a renewal does not rewrite the plan."""

    def __init__(self, conf: Any, pollster: str) -> None:
        self.agent = f"{conf.host}/{pollster}"
        # A key that has been rotated is trusted no more, even after a restart.
        self.keys: list[str] = conf.tiered.service_keys
        self._lease_file = Path(conf.tiered.state_folder, f"{pollster}.lease.json")
        self._content_file = Path(conf.tiered.state_folder, f"{pollster}.content.json")
        self._unsaved: str | None = None
        self._can_save = True
        self.grant: LeasedPlan | None = None
        self._load()

    def accept(self, envelope: dict[str, object], nonce: str) -> None:
        answer = Field(envelope, strict=False)
        lease = open_lease(answer, self.keys)
        if lease.nonce != nonce:
            raise TieredError("it answers another request", "Look for who is replaying messages")
        content = answer["content"].text() if answer["content"] else None
        self.grant = self._verified(lease, content)
        self.keys = trusted_keys(answer, self.keys)
        self._unsaved = content or self._unsaved
        self._save(envelope | {"content": None})

    def _verified(self, lease: Lease, content: str | None) -> LeasedPlan:
        held = self.grant
        if lease.agent != self.agent:
            raise TieredError(f"it is for the agent {lease.agent}", "Check [DEFAULT] host")
        if held and held.lease.digest == lease.digest:
            return LeasedPlan(lease, held.effective_plan)
        if content is None or digest_of(content) != lease.digest:
            raise TieredError("its content is not what was signed", "Look for what changed it")
        try:
            return LeasedPlan(lease, read_content(content))
        except TieredError as error:
            # It is the service's word, so what was held is out of date, and may lack an alarm.
            LOG.error("The service's plan cannot be read: %s Polling as stock does.", error)
            return LeasedPlan(lease, AS_STOCK)

    def _load(self) -> None:
        try:
            if not self._lease_file.exists():
                return
            lease = read_json(self._lease_file, self._reopen, False)
            self.grant = self._verified(lease, self._content_file.read_text(encoding="utf-8"))
        except (TieredError, OSError, ValueError) as error:
            LOG.warning("The plan kept on disk is not used: %s", error)

    def _reopen(self, envelope: Field) -> Lease:
        lease = open_lease(envelope, self.keys)
        self.keys = trusted_keys(envelope, self.keys)
        return lease

    def _save(self, envelope: dict[str, object]) -> None:
        try:
            self._lease_file.parent.mkdir(parents=True, exist_ok=True)
            files = {self._content_file: self._unsaved, self._lease_file: json.dumps(envelope)}
            for path, text in files.items():
                if text is not None:
                    with replacing(path) as scratch:
                        scratch.write_text(text, encoding="utf-8")
        except (TieredError, OSError) as error:
            if self._can_save:
                LOG.warning("The plan will not outlast a restart: %s", error)
            self._can_save = False
        else:
            self._unsaved, self._can_save = None, True
