import itertools
import random

from ceilometer_tiered.core import Facts, SeriesKey, owner_of
from ceilometer_tiered.core.policy import Profile, Selector, SelectorIndex

NAMES = ("a", "b", "[a]")


def test_the_index_finds_just_what_trying_every_selector_does_and_in_order():
    draw = random.Random(0)

    def globs():
        return tuple(draw.sample((*NAMES, "*", "a?"), draw.randrange(3)))

    profiles = [Profile(str(n), Selector(globs(), globs(), globs()), {}) for n in range(300)]
    index = SelectorIndex(profiles)
    for resource, meter, project in itertools.product(NAMES, NAMES, (*NAMES, None)):
        facts = Facts(SeriesKey(resource, meter), project)
        expected = [each for each in profiles if each.selector.matches(facts, owner_of(resource))]
        assert index.matching(facts) == expected != []
