import argparse

import pytest

from ceilometer_tiered.config.conf import read_conf, require_options
from ceilometer_tiered.core import TieredError


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[DEFAULT]\n\ndebug = true  # for now\n", r"x\.conf:3: option debug .* Move the comment"),
        ("[DEFAULT]\nuse_syslog = maybe\n", r"x\.conf:2: option use_syslog .* Mend that option"),
        ("[tiered]\nshadow = true ; for now\n", r"x\.conf:2: option shadow .* Move the comment"),
        ("[DEFAULT]\nhunter2\n", r"x\.conf:2 is neither a \[section\] nor an option"),
    ],
)
@pytest.mark.parametrize("by_folder", [False, True])
def test_a_bad_line_is_named_with_its_file(tmp_path, capsys, text, message, by_folder):
    (path := tmp_path / "x.conf").write_text(text)
    given = {"config_file": [path] * (not by_folder), "config_dir": [tmp_path] * by_folder}
    with pytest.raises(TieredError, match=message) as raised:
        require_options(read_conf(argparse.Namespace(**given)))
    assert "hunter2" not in str(raised.value)
    assert not capsys.readouterr().err
