"""A seeded story of polls and faults, told to a stock Gnocchi and to the add-on."""

import random

from tests.support.gnocchi_store import DAY, HOUR, START

_METHODS = ["mean", "sum", "min", "max", "count", "std", "median", "first", "last", "95pct"]
_DEFINITIONS = [
    [(300, 30 * DAY)],
    [(300, 4 * HOUR), (3600, None)],
    [(1, HOUR), (60, DAY), (3600, 365 * DAY)],
    [(60, 7 * DAY), (DAY, 40 * DAY)],
    # Neither divides the other.
    [(420, 10 * DAY), (3600, 10 * DAY)],
]
_ODD_VALUES = [0.0, -0.0, 0.1, 1e300, -1e300, 5e-324, 2.0**63, 2.0**53 + 2, float("inf")]
_NAMES = ["counter", "gauge"]


def policy_for(seed):
    rng = random.Random(seed)
    methods = [*rng.sample(_METHODS, 2), *(f"rate:{each}" for each in rng.sample(_METHODS, 2))]
    methods = methods[: rng.choice([2, 4, 4])]
    return methods, _DEFINITIONS[seed % len(_DEFINITIONS)], rng.choice([0, 0, 1, 3])


def tell(pair, seed, steps):
    """It ends after the add-on has left, and stock has gone on with what it left."""
    rng = random.Random(seed)
    now, counter, host, run = START, 0, "one", 1
    interval = rng.choice([40, 300, 300, 900])
    joins, leaves = rng.choice([0, steps // 5]), steps - 6
    pair.ours.restart(with_add_on=False)
    compared = 0
    for step in range(steps):
        if step == joins:
            pair.ours.restart(with_add_on=True)
        elif step == leaves:
            pair.ours.leave()
            pair.ours.restart(with_add_on=False)
        now += interval + rng.uniform(-2, 2)
        counter += rng.randrange(10**9)
        values = {"counter": float(counter), "gauge": rng.choice([rng.random(), 512.0])}
        event = rng.random()
        if event < 0.04:
            now += rng.choice([2 * interval, HOUR, 3 * DAY, 13 * DAY, 40 * DAY])
        elif event < 0.07:
            now -= rng.choice([interval, 3 * interval, HOUR])
        elif event < 0.10:
            host, run, counter = rng.choice(["one", "two"]), run + 1, 0
        elif event < 0.14:
            del values[rng.choice(_NAMES)]
        elif event < 0.17:
            values["gauge"] = rng.choice(_ODD_VALUES)
        elif event < 0.22:
            moments = [now - rng.uniform(0, 4 * interval) for _ in range(rng.randint(1, 3))]
            pair.post(rng.choice(_NAMES), [(moment, rng.random()) for moment in moments])
        elif event < 0.26:
            pair.poll(now, dict.fromkeys(_NAMES, 7.0), host="other", run=-step % 2**32)
        elif event < 0.40:
            pair.poll(now - interval / 2, values, host=host, run=run, is_fast=True)
        pair.poll(now, values, host=host, run=run)
        if rng.random() < 0.1:
            assert pair.ours.compact()
        if rng.random() < 0.1 or step >= leaves - 1:
            start = rng.choice([None, now - 1000, rng.uniform(START, max(now, START))])
            stop = rng.choice([None, None, rng.uniform(start or START, now + 500)])
            query = {"start": start, "stop": stop, "resample": rng.choice([None, None, 7200])}
            compared += sum(map(len, pair.check(_NAMES, **query).values()))
    return compared + sum(map(len, pair.check(_NAMES).values()))
