from itertools import compress, product

import pytest

from ceilometer_tiered.core import Field, TieredError
from ceilometer_tiered.core.policy import Policy, decode_mapping
from ceilometer_tiered.files import load_mapping

FLAGS = ("critical", "dependency_root", "charged", "independent", "raw_evidence")
# One letter for each flag: yes, no or either. No two rows overlap.
TABLE = {
    "y....": Policy("conservative", "conservative"),
    "ny...": Policy("conservative", "conservative"),
    "nny.n": Policy("conservative", "aggregated"),
    "nny.y": Policy("conservative", "conservative"),
    "nnny.": Policy("tiered", "conservative"),
    "nnnn.": Policy("tiered", "aggregated"),
}


def mapping(*conditions, flags=()):
    rows = [{"when": when, "sampling": "tiered", "storage": "aggregated"} for when in conditions]
    return decode_mapping(Field({"flags": list(flags), "policies": rows}))


def test_the_shipped_mapping_is_the_documented_table_for_every_combination():
    shipped = load_mapping()
    found = {
        holds: shipped.policy_for(frozenset(compress(FLAGS, (each == "y" for each in holds))))
        for holds in product("yn", repeat=len(FLAGS))
    }
    assert found == {
        holds: policy
        for row, policy in TABLE.items()
        for holds in product(*(letter.replace(".", "yn") for letter in row))
    }


def test_a_profile_that_fits_no_row_is_treated_conservatively():
    rows = mapping({"lab": True, "critical": False, "charged": "Any"}, flags=["lab"])
    assert rows.policy_for(frozenset({"lab", "charged"})) == Policy("tiered", "aggregated")
    assert rows.policy_for(frozenset({"lab", "critical"})) == Policy("conservative", "conservative")


@pytest.mark.parametrize(
    ("conditions", "flags", "message"),
    [
        ([], [], "has no rows"),
        ([{"lab": True}], [], "unknown key 'lab'"),
        ([{}], ["critical"], "already has a meaning"),
        ([{"charged": True}, {"charged": True, "critical": True}], [], "row 1 matches first"),
    ],
)
def test_a_mapping_with_a_slip_is_refused(conditions, flags, message):
    with pytest.raises(TieredError, match=message):
        mapping(*conditions, flags=flags)
