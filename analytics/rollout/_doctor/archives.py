"""Gnocchi's archive policies, and which of them each meter is stored under."""

import json
import re
import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any
from urllib.parse import parse_qs, quote, urlsplit

from oslo_config import cfg

from ceilometer_tiered.checks import connect_to_gnocchi, within
from ceilometer_tiered.core.times import DAY, HOUR, MINUTE, WEEK

_CLOCK = re.compile(r"(?:(\d+):)?(\d+):([\d.]+)$")
_AMOUNT = re.compile(r"([\d.]+)\s*([a-z]*)")
_UNITS = {"": 1, "s": 1, "m": MINUTE, "h": HOUR, "d": DAY, "w": WEEK}


@dataclass(frozen=True)
class ArchivePolicy:
    """An archive policy. It has an address if it came from Gnocchi and not from a file."""

    name: str
    granularities: tuple[float, ...]
    back_window: int
    has_rate: bool
    definition: list[dict[str, Any]]
    address: str | None = None
    patch: Callable[..., object] | None = field(default=None, compare=False)

    def command_to_raise(self, back_window: int) -> str:
        """A curl command that sets the back window, which Gnocchi's own client cannot do."""
        body = json.dumps(self._with(back_window))
        return (
            'curl -fsS -X PATCH -H "X-Auth-Token: $(openstack token issue -f value -c id)" '
            f"-H 'Content-Type: application/json' -d {shlex.quote(body)} "
            f"{shlex.quote(self.address or '')}"
        )

    def raise_window(self, back_window: int) -> str:
        assert self.patch
        self.patch(json=self._with(back_window))
        return f"Raised the back window of archive policy {self.name!r} to {back_window}."

    def _with(self, back_window: int) -> dict[str, object]:
        # The API wants the definition too.
        kept = [
            {key: item[key] for key in ("granularity", "points") if item.get(key)}
            for item in self.definition
        ]
        return {"back_window": back_window, "definition": kept}


def ask_gnocchi(conf: cfg.ConfigOpts, timeout: float) -> dict[str, ArchivePolicy]:
    def ask() -> dict[str, ArchivePolicy]:
        client = connect_to_gnocchi(conf, timeout)
        policies = {}
        for each in client.archive_policy.list():
            path = f"v1/archive_policy/{quote(each['name'], safe='')}"
            policy = decode_archive_policy(each, f"{client.api.get_endpoint().rstrip('/')}/{path}")
            policies[each["name"]] = replace(policy, patch=partial(client.api.patch, path))
        return policies

    return within(timeout, ask)


def read_definitions(
    conf: cfg.ConfigOpts, url: str
) -> tuple[Mapping[str, str], dict[str, ArchivePolicy]]:
    """From a publisher's gnocchi_resources.yaml: each meter's policy, and the policies."""
    # Imported here because a site without Gnocchi need not have its client.
    from ceilometer.publisher.gnocchi import GnocchiPublisher

    options = {name: values[-1] for name, values in parse_qs(urlsplit(url).query).items()}
    resources, policies = GnocchiPublisher._load_definitions(
        conf,
        options.get("archive_policy"),
        options.get("resources_definition_file", "gnocchi_resources.yaml"),
    )
    return (
        {
            meter: settings["archive_policy_name"]
            for resource in resources
            for meter, settings in resource.metrics.items()
        },
        {each["name"]: decode_archive_policy(each) for each in policies},
    )


def decode_archive_policy(policy: Mapping[str, Any], address: str | None = None) -> ArchivePolicy:
    return ArchivePolicy(
        policy["name"],
        tuple(sorted(map(_granularity, policy["definition"]))),
        int(policy.get("back_window", 0)),
        any(each.lstrip("+").startswith("rate:") for each in policy.get("aggregation_methods", ())),
        policy["definition"],
        address,
    )


def _granularity(item: Mapping[str, Any]) -> float:
    if item.get("granularity"):
        return parse_timespan(item["granularity"])
    return round(parse_timespan(item["timespan"]) / int(item["points"]))


def parse_timespan(value: object) -> float:
    """A time span in seconds. Gnocchi writes '1 day, 0:05:00', and takes 300 or '5min' too."""
    text, seconds = str(value).strip().lower(), 0.0
    if clock := _CLOCK.search(text):
        seconds = int(clock[1] or 0) * HOUR + int(clock[2]) * MINUTE + float(clock[3])
        text = text[: clock.start()]
    seconds += sum(float(amount) * _UNITS[unit[:1]] for amount, unit in _AMOUNT.findall(text))
    if not seconds:
        raise ValueError(f"{value!r} is not a time span")
    return seconds
