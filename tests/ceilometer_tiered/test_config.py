import pytest

from ceilometer_tiered.config.polling import parse_polling
from ceilometer_tiered.core import TieredError

POLLING = "sources:\n  - name: all\n    interval: 300\n    meters:\n      - cpu\n"


@pytest.mark.parametrize(
    ("plain", "line"),
    [("  - name", 2), ("- name", 2), ("name: ", 2), ("    interval", 3)],
)
def test_a_no_break_space_in_polling_yaml_is_named(plain, line, tmp_path):
    text = POLLING.replace(plain, plain.replace(" ", "\xa0"))
    with pytest.raises(TieredError, match=f":{line}: holds a no-break space"):
        parse_polling(tmp_path / "polling.yaml", text)
