"""The demo: tiered against fixed polling, on the synthetic fleet."""

from dataclasses import dataclass, replace

from analytics.demo._fleet import START, STEP, generate_fleet
from analytics.history._series import History
from analytics.learning._learn import Forced
from analytics.learning._settings import load_preset
from analytics.replay._trial import Trial
from analytics.report._findings import Findings, gather
from analytics.report._outcome import Outcome, fixed_polling, outcome_of
from ceilometer_tiered._core.plan import Plan
from ceilometer_tiered._core.policy import Storage
from ceilometer_tiered._core.times import WEEK, format_duration
from ceilometer_tiered._files.loaders import load_rulebook

# The report replays the fleet at every budget, and nobody should have to wait for a demo.
_SHARE_OF_FLEET = 0.4


@dataclass(frozen=True)
class Demo:
    """The findings are of the shipped defaults."""

    history: History
    plan: Plan
    findings: Findings
    comparison: dict[str, Outcome]


def run_demo() -> Demo:
    history = generate_fleet(weeks=5, share=_SHARE_OF_FLEET)
    trial = Trial(history, START + 3 * WEEK, load_preset(), load_rulebook())
    played = trial.run()
    findings = gather(trial, played)
    on_change = replace(trial, forced=Forced(storage=Storage.AGGREGATED)).run()
    comparison = {
        f"every {format_duration(STEP)}": fixed_polling(played.tracks, 1),
        f"every {format_duration(findings.fixed_ticks * STEP)}": findings.fixed,
        "tiered": findings.tiered,
        "and on change": outcome_of(on_change.tracks),
    }
    return Demo(history, played.plan, findings, comparison)
