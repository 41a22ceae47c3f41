"""What people and tools call the columns of history."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache

from ceilometer_tiered.core import TieredError, suggest

REQUIRED = ("timestamp", "resource_id", "meter", "value")
METADATA = "metadata."
IGNORE = "ignore"
# Tells series apart, beside their resource and meter.
LABEL = "label"
# Where points were found, as labels: a file, its folders, a sheet, the JSON keys above them, and
# which they are of several runs that JSON gives no other difference.
FILE, FOLDER, SHEET, KEY, POSITION = "file", "folder", "sheet", "JSON key", "JSON position"
# Prometheus' labels of a series, as JSON.
SELECTOR = "JSON metric"
# Says which series a row is of, but not whether by its meter or its resource.
NAME = "name"

# Where a table has several names of one role, the first here counts.
_SYNONYMS = {
    "timestamp": "timestamp datetime timestamputc timeutc datetimeutc utc ts epoch unixtime "
    "unixtimestamp epochtime epochseconds epochms timestampms timestampns timestamps timems "
    "date time times timeunixnano starttimeunixnano "
    "sampletime recordedat collectedat measuredat eventtime periodstart "
    "starttime endtime clock day ds",
    "resource_id": "resourceid resource resourceuuid instanceid instanceuuid vmid vmuuid "
    "serverid machineid uuid resourcename entity instance instancename vm vmname server "
    "servername machine entityid hostname host hostid node nodename nodeid",
    "meter": "meter metername metric metricname countername counter field measurement variable "
    "kpi metricid",
    "value": "value countervolume metricvalue values val volume measure reading y average avg mean "
    "asdouble asint",
    "type": "type countertype metertype metrictype sampletype kind",
    "unit": "unit counterunit units",
    "project_id": "projectid project tenantid tenant",
    "granularity": "granularity",
    NAME: "name series seriesname target label",
}
_RANKED = {
    spelling: (role, rank)
    for role, spellings in _SYNONYMS.items()
    for rank, spelling in enumerate(spellings.split())
}
_ASSIGNABLE = (*(role for role in _SYNONYMS if role != NAME), LABEL, IGNORE)
_LAST = 100
_NESTED = re.compile(r"(?:\w+\.)*(?:labels|tags|interval|group|resource|metric|attributes)\.\w+")
_METADATA = re.compile(r"(?:resource_)?metadata\.", re.IGNORECASE)
_IN_BRACKETS = re.compile(r"[(\[][^()\[\]]*[)\]]\s*$")
_IDS = re.compile(r"resource|uuid|(?:resource|instance|server|vm)(?:id|uuid)")
_IDENTIFIER = re.compile(r"(?:^|[\W_]|item)id$|(?:^|[\W_a-z])I[dD]$")
# What is said of one sample, one run or one reply, and so names no series.
_REMARK = re.compile(
    r"(?:note|comment|remark|annotation|description|message|error|warning)s?|unnamed\d+"
    r"|index(?:level\d+)?|row|line|(?:message|request|sample|row|event)id|messagesignature"
    r"|min(?:imum)?|max(?:imum)?|sum|total|(?:sample)?count|length|interval(?:secs)?|step"
    r"|next\w*|\w*token|marker|page|offset|limit|statuscode|resulttype|year|month|week|hour"
)
# Numbers that are no measurements.
_NOT_A_METER = re.compile(
    r"|unnamed\d+|indexlevel\d+|index|row|no|nr|id|interval|step|period"
    r"|core|socket|port|slot|shard|device"
)
# What is said of a series, and changes in its life.
_CHANGING = re.compile(r"(?:vm|power|task)?stat(?:e|us)|flavor\w*|instancetype|quality|version")


def squeezed(header: str) -> str:
    return re.sub(r"[\W_]+", "", header).lower()


@lru_cache(1024)
def role_of(header: str) -> str | None:
    """What a header stands for, in any case and spacing, and with any unit after it."""
    return _ranked(header)[0]


def _ranked(header: str) -> tuple[str | None, int]:
    header = header.strip()
    if prefix := _METADATA.match(header):
        return METADATA + header[prefix.end() :], 0
    # A metric's type is its name in Google's and OpenTelemetry's replies.
    if header == "metric.type":
        return "meter", _LAST
    if found := _RANKED.get(squeezed(_IN_BRACKETS.sub("", header))):
        return found
    # The innermost key of nested JSON counts for less, and 'name' or 'type' could be anything's.
    role, rank = _RANKED.get(squeezed(header.rpartition(".")[2]), (None, 0))
    is_telling = role in ("timestamp", "resource_id", "meter") and _NESTED.fullmatch(header)
    return (role, _LAST + rank) if is_telling else (None, 0)


def is_attribute(role: str) -> bool:
    return role == "project_id" or role.startswith(METADATA)


def is_identifier(header: str) -> bool:
    return bool(_IDENTIFIER.search(header))


def are_ids(headers: Sequence[str]) -> bool:
    """Whether resources are given by their ids, which no two share, and not by mere names."""
    return len(headers) == 1 and bool(_IDS.fullmatch(squeezed(headers[0].rpartition(".")[2])))


def is_remark(header: str) -> bool:
    return bool(_REMARK.fullmatch(squeezed(header.rpartition(".")[2])))


def may_name_meter(header: str) -> bool:
    is_number = _NOT_A_METER.fullmatch(squeezed(header)) and header != "%"
    return not (is_number or role_of(header) == "timestamp" or is_identifier(header))


def may_change(header: str) -> bool:
    return bool(_METADATA.match(header) or _CHANGING.fullmatch(squeezed(header.split(".")[-1])))


def named_columns(headers: Sequence[str]) -> dict[str, list[int]]:
    """The columns whose names fit each role, the likeliest first."""
    found = defaultdict(list)
    for index, (role, _) in sorted(enumerate(map(_ranked, headers)), key=lambda each: each[1][1]):
        if role:
            found[role].append(index)
    return dict(found)


def parse_assignment(text: str) -> tuple[str, str]:
    role, equals, header = (part.strip() for part in text.partition("="))
    if not (equals and header):
        raise TieredError(f"{text!r} is not ROLE=HEADER", "Write it like timestamp=When")
    known = LABEL if role.lower() == LABEL else role_of(role) or role.lower()
    if known not in _ASSIGNABLE and not known.startswith(METADATA):
        raise TieredError(f"no column has the role {role!r}", suggest(role, _ASSIGNABLE))
    return known, header


def position_of(wanted: str, headers: Sequence[str]) -> int | None:
    """The column that a user means, by its header or else its number from 1."""
    for same in (str.strip, str.casefold, squeezed):
        spellings = [same(header) for header in headers]
        if same(wanted) and same(wanted) in spellings:
            return spellings.index(same(wanted))
    numbers = [str(number) for number in range(1, len(headers) + 1)]
    return numbers.index(wanted) if wanted in numbers else None


def listed(headers: Sequence[str]) -> str:
    rest = f" and {len(headers) - 8} more" if len(headers) > 8 else ""
    return ", ".join(repr(header.strip()[:40]) for header in headers[:8]) + rest
