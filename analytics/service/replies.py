"""What the service answers, as types. The API's OpenAPI document is made from them.

A later release may add keys to any of them.
"""

from typing import Annotated, Any, Generic, Literal, NotRequired, TypedDict, TypeVar

from msgspec import Meta

Time = Annotated[str, Meta(extra_json_schema={"format": "date-time"})]
Seconds = Annotated[int, Meta(description="seconds")]
# A share from 0 to 1, or None if it is not known.
Ratio = float | None

_T = TypeVar("_T")


class PagedReply(TypedDict, Generic[_T]):
    items: list[_T]
    total: int
    limit: int
    offset: int


class Failure(TypedDict):
    status: int
    cause: str
    remedy: str


class Error(TypedDict):
    error: Failure


class Health(TypedDict):
    healthy: bool


class Key(TypedDict):
    resource_id: str
    meter: str


# Profiles and overrides


class MatchedProfile(TypedDict):
    name: str
    source: str
    flags: dict[str, bool]


class ListedProfile(MatchedProfile):
    match: dict[str, Any]


class ProfileSource(TypedDict):
    name: str
    role: str
    synced: Time | None
    profiles: int
    error: str | None
    warnings: list[str]


class ListedOverride(TypedDict):
    """Only pins and incidents have an `id`, and a `created_by`."""

    id: int | None
    ground: str
    match: dict[str, Any]
    reason: str
    until: Time | None
    tier: str | None
    interval: Seconds | None
    created_by: str | None


class AlarmTaken(TypedDict):
    incident: ListedOverride | None


# Plans. docs/plan.schema.json describes these parts, whose keys differ by the plan's format.

PlanDocument = Annotated[dict[str, Any], Meta(description="in the format of a plan file")]
PlannedSeries = Annotated[
    dict[str, Any], Meta(description="as in a plan file, with its `project_id` and `name`")
]
PlannedTier = Annotated[
    dict[str, Any],
    Meta(description="as in a plan file, with `series`, `time_zone` and `in_words`"),
]
Expected = Annotated[dict[str, Any], Meta(description="the figures of a replay of its last week")]


class SeriesExplained(Key):
    """`reason` is None for a series that neither the plan nor an agent has.

    `devices` are those of an instance that has several with this meter.
    """

    plan: int
    suspended: bool
    assignment: PlannedSeries | None
    devices: list[str]
    agent: str | None
    profiles: list[MatchedProfile]
    overrides: list[ListedOverride]
    reason: str | None
    polled: str | None
    stored: str | None
    next_poll: Time | None
    next_poll_cause: str | None
    risk: list[str] | None


class Name(TypedDict):
    kind: str
    text: str
    ids: list[str]
    is_name: bool


class NamesFound(TypedDict):
    names: list[Name]


PlanStatus = Literal["candidate", "active", "suspended", "retired"]


class StoredPlan(TypedDict):
    id: int
    status: PlanStatus
    created: Time
    origin: str
    based_on: int | None
    series: int
    tiers: int
    preview: Expected | None
    applied: Time | None
    applied_by: str | None
    replaced: int | None


class AppliedPlan(StoredPlan):
    ended_suspension: bool


class PlanInForce(TypedDict):
    plan: int | None
    suspended: bool


class Move(Key):
    """`old` and `new` have its `tier`, `sampling` and `storage`."""

    old: dict[str, str | None] | None
    new: dict[str, str | None] | None
    name: NotRequired[str | None]
    project_id: NotRequired[str | None]
    reason: NotRequired[str]


class Changes(TypedDict):
    share_changed: float
    series_changed: int
    tiers_added: list[str]
    tiers_removed: list[str]
    tiers_rescheduled: list[str]
    series: list[Move]


_Between = TypedDict("_Between", {"from": int | None, "to": int})


class Difference(_Between, Changes):
    pass


# Jobs and the audit trail


class ListedJob(TypedDict):
    id: int
    kind: str
    state: str
    arguments: dict[str, Any]
    created: Time
    created_by: str
    finished: Time | None
    worker: str | None
    error: str | None


class Unmatched(TypedDict):
    kind: str
    text: str


class Kept(Key):
    reason: str


class JobResult(TypedDict, total=False):
    """Which of these it has depends on the job's kind."""

    sources: list[ProfileSource]
    plan: int | None
    applied: bool
    note: str
    refused: int
    selected: int
    preview: Expected
    diff: Changes
    kept: list[Kept]
    unmatched: list[Unmatched]
    unread_series: int
    unread_new_series: int
    unread: list[Key]


class ShownJob(ListedJob):
    result: JobResult | None


class AuditEntry(TypedDict):
    id: int
    at: Time
    action: str
    by: str
    subject: str
    reason: str


# Agents and savings


class Shares(TypedDict):
    """Of stock's work, what was not done."""

    bytes: Ratio
    messages: Ratio
    polls: Ratio


class SinkTotals(TypedDict):
    offered: int
    taken: int


class ReadingTotals(TypedDict):
    taken: int
    received: int
    lost_batches: int
    sinks: dict[str, SinkTotals]
    newest: Time | None


class AgentReadings(ReadingTotals):
    batched: int


class ListedAgent(TypedDict):
    """`running` is what it says of itself, and `problem` why that was refused."""

    name: str
    state: str
    mode: str
    plan: int | None
    last_contact: Time
    shadow: bool
    silent: bool
    stuck: bool
    retired: bool
    up_to_date: bool
    problem: str | None
    running: dict[str, Any] | None
    saved: Shares
    readings: AgentReadings | None


class ListedNotificationAgent(TypedDict):
    name: str
    last_contact: Time
    silent: bool
    release: str
    workers: int
    publishers: list[str]


class WorkFigures(TypedDict):
    """`samples_saved` is of values that are held unchanged.

    `wrong` and `wrong_sums` are known in shadow mode. A sum is one host's, of one meter.
    """

    stock_samples: int
    bytes_saved: Ratio
    messages_saved: Ratio
    polls_saved: Ratio
    samples_saved: Ratio
    fast_readings: int
    wrong: Ratio
    wrong_sums: Ratio


class DayOfSavings(WorkFigures):
    day: str
    mode: str


class ShadowVerdict(WorkFigures):
    seconds: int
    obstacles: list[str]
    ready: bool


class Saved(Shares):
    since: Time | None
    readings: int
    fast_readings: int
    spikes: int
    spikes_by_tiers: int
    spikes_by_stock: int


class ModeRule(TypedDict):
    by: str
    glob: str
    mode: str


class ModeSet(TypedDict):
    mode: str
    agents: list[str]
    unmatched: list[str]


class ServiceKey(TypedDict):
    service_key: str


# The status


class ListedProblem(TypedDict):
    link: str
    check: str
    what: str
    remedy: str
    critical: bool


ReadingsState = Literal["complete", "faulty", "unknown", "exported"]


class FleetReadings(ReadingTotals):
    state: ReadingsState


class WhyNot(TypedDict):
    reason: str
    agents: int


class FastReadings(TypedDict):
    agents: int
    why_not: list[WhyNot]


class Watches(TypedDict):
    agents: dict[str, int]
    series: int
    unwatched_meters: list[str]


class Backlog(TypedDict):
    jobs: int
    since: Time | None


class LearningRecord(TypedDict):
    job: int | None
    succeeded: Time | None
    error: str | None
    refused_candidates: int
    refusal: str | None
    unread_series: int


class FleetSummary(TypedDict):
    agents: int
    silent_agents: int
    stuck_agents: int
    shadow_agents: int
    hosts: int
    saving_hosts: int
    notification_agents: list[ListedNotificationAgent]
    add_on: bool | None
    fast: FastReadings
    watch: Watches


class ServiceSummary(PlanInForce, FleetSummary):
    plan_created: Time | None
    plan_series: int
    candidate: int | None
    suspended_since: Time | None
    service_key: str
    overrides: dict[str, int]
    has_worker: bool
    learning: LearningRecord
    backlog: Backlog
    sources: list[ProfileSource]
    saved: Saved
    recently_saved: Saved
    gives_up_detail: bool


class ServiceStatus(ServiceSummary):
    problems: list[ListedProblem]
    warnings: list[str]
    readings: FleetReadings
    verdict: ShadowVerdict | None
    untiered_share: Ratio


class ChecklistStep(TypedDict):
    """`file` is the one to edit. No detail is given up while a `required` step is not done."""

    name: str
    done: bool
    finding: str
    remedy: str | None
    file: str | None
    required: bool


class Checklist(TypedDict):
    checks: list[ChecklistStep]


# Usage


class _Groups(TypedDict, total=False):
    project_id: str
    project_name: str
    user_id: str
    user_name: str
    resource_id: str
    resource_name: str
    flavor: str


class UsageTotal(_Groups):
    """It has the ids, names and flavor that it is grouped by."""

    begin: Time
    end: Time
    meter: str
    calculation: str
    unit: str
    quantity: float | None
    exact: str | None
    series: int
    samples: int
    coverage: Ratio
    estimated: bool
    closed: bool
    adjusts: str | None
    marks: list[str]
    causes: list[str]
    billed: str | None
    new_total: str | None


class ListedClosing(TypedDict):
    month: str
    closed: Time
    closed_by: str
    checksum: str
    forced_past: list[str]


class ProjectStanding(TypedDict):
    project_id: str
    project_name: str
    set_aside: int
    set_aside_because: list[str]
    marked: dict[str, int]


class UsageMonth(TypedDict):
    month: str
    closed: bool
    closing: ListedClosing | None
    obstacles: list[str]
    waiting_for: list[str]
    projects: list[ProjectStanding]
    totals: list[UsageTotal]
    adjustments: list[UsageTotal]


class ListedCorrection(TypedDict):
    id: int
    made: Time
    made_by: str
    kind: str
    reason: str
    details: dict[str, Any]
    undone_by: int | None


class SetAsideMessage(Key):
    id: str
    received: Time
    time: Time | None
    dismissed: int | None
    reason: str
    project_id: str
    project_name: str
    content: str


class Retried(TypedDict):
    tried: int
    still_set_aside: int


class ListedMark(Key):
    project_id: str
    project_name: str
    resource_name: str
    mark: str
    accepted: int | None


class ListedEvidence(TypedDict):
    time: Time
    until: Time | None
    kind: str
    why: str
    value: str
    project_id: str
    host: str
    marks: list[str]
    used: bool
    late: bool


class RatedQuantity(TypedDict):
    calculation: str
    unit: str
    exact: str
    labels: dict[str, str]


class RatedHour(TypedDict):
    is_kept: bool
    calculations: list[str]
    quantities: list[RatedQuantity]


class LedgerProgress(TypedDict):
    time_zone: str
    has_queue: bool
    complete_until: Time
    unmatched_charges: list[str]
    samples_to_fold: int
    series_to_settle: int
    set_aside: int
    queue_read_until: Time | None
    closed_until: Time | None
    adjustable_from: Time | None
