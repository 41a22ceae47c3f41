"""The demo: tiered against fixed polling, on the synthetic fleet."""

from dataclasses import dataclass, replace

from analytics.demo._at_rest import AtRest, at_rest
from analytics.demo._fleet import START, STEP, generate_fleet
from analytics.history.series import History
from analytics.learning import Forced
from analytics.presets import load_preset
from analytics.replay import ReplaySetup
from analytics.report import Findings, Outcome, fixed_polling, gather, outcome_of
from analytics.simulator import AgentOptions
from ceilometer_tiered.core.plan import Plan
from ceilometer_tiered.core.policy import Storage
from ceilometer_tiered.core.times import WEEK, format_duration
from ceilometer_tiered.files import load_rule_set

# The report replays the fleet at every budget, and nobody should have to wait for a demo.
_SHARE_OF_FLEET = 0.4


@dataclass(frozen=True)
class Demo:
    """What the demo shows. The findings are of the shipped defaults."""

    history: History
    plan: Plan
    findings: Findings
    comparison: dict[str, Outcome]
    watched: Outcome
    at_rest: AtRest


def run_demo() -> Demo:
    history = generate_fleet(weeks=5, share=_SHARE_OF_FLEET)
    trial = ReplaySetup(history, START + 3 * WEEK, load_preset(), load_rule_set())
    played = trial.run()
    findings = gather(trial, played)
    on_change = replace(trial, forced=Forced(storage=Storage.AGGREGATED)).run()
    comparison = {
        f"every {format_duration(STEP)}": fixed_polling(played.tracks, 1),
        f"every {format_duration(findings.fixed_ticks * STEP)}": findings.fixed,
        "tiered": findings.tiered,
        "and on change": outcome_of(on_change.tracks),
    }
    watched = trial.run_again(played, AgentOptions(watch=True)).tracks
    return Demo(history, played.plan, findings, comparison, outcome_of(watched), at_rest(watched))
