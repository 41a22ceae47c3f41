"""`tierctl enable` and `tierctl disable`, on files."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from ceilometer_tiered import pollster
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.node.change import Change
from tests.support.cli import error_of, output_of
from tests.support.node.folder import PIPELINE, POLLING, Node, publishing_to


@pytest.fixture
def node(tmp_path):
    return Node(tmp_path)


def test_enable_shows_the_diff_and_backs_up(node):
    status, said, _ = node.tierctl("enable")

    assert status == 0
    assert "-          - gnocchi://\n+          - tiered://?to=gnocchi://\n" in said
    assert "1. Restart ceilometer-agent-notification and every ceilometer-polling agent" in said
    assert node.files()["polling.yaml.before-tiered"] == POLLING.encode()
    assert node.files()["pipeline.yaml.before-tiered"] == PIPELINE.encode()


def test_disable_gives_back_the_folder(node):
    before = node.files()
    node.tierctl("enable")

    node.tierctl("disable")

    assert node.files() == before


@pytest.mark.parametrize("verb", ["enable", "disable"])
def test_a_second_run_changes_nothing(node, verb):
    node.tierctl(verb)
    before = node.files()
    assert f"{node.polling}: already {verb}d." in node.tierctl(verb).stdout
    assert node.files() == before


def test_disable_needs_no_backup(node):
    before = node.files()
    node.tierctl("enable")
    for backup in node.folder.glob("*.before-tiered"):
        backup.unlink()
    node.tierctl("disable")
    assert node.files() == before


def test_no_backup_is_ever_overwritten(node):
    node.tierctl("enable")
    node.tierctl("enable", "--tick", 60)
    node.polling.write_text(node.polling.read_text().replace("memory.usage", "vcpus"))
    node.tierctl("disable")
    node.tierctl("enable")

    files = node.files()
    assert files["polling.yaml.before-tiered.1"] == POLLING.encode()
    assert files["polling.yaml.before-tiered"] == POLLING.replace("memory.usage", "vcpus").encode()


def test_owner_mode_and_links_are_kept(node):
    real = node.polling.rename(node.folder / "real.yaml")
    node.polling.symlink_to(real)
    real.chmod(0o640)
    owner = (1234, 4321) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
    os.chown(real, *owner)

    node.tierctl("enable")

    assert node.polling.is_symlink()
    for path in (real, node.folder / "polling.yaml.before-tiered"):
        status = path.stat()
        assert (status.st_mode & 0o777, status.st_uid, status.st_gid) == (0o640, *owner)


def test_the_default_pipeline_is_written_out_wrapped_and_removed_again(tmp_path):
    node = Node(tmp_path, pipeline=None)
    before = node.files()

    node.tierctl("enable")
    [sink] = yaml.safe_load(node.pipeline.read_text())["sinks"]
    assert sink["publishers"] == ["tiered://?to=gnocchi://"]
    assert node.pipeline.stat().st_mode & 0o777 == 0o644

    node.tierctl("disable")
    assert node.files() == before


def test_a_default_pipeline_that_was_edited_since_stays(tmp_path):
    node = Node(tmp_path, pipeline=None)
    node.tierctl("enable")
    node.pipeline.write_text(node.pipeline.read_text().replace("gnocchi", "test"))
    node.tierctl("disable")
    assert node.pipeline.read_text().startswith("---\n")
    assert yaml.safe_load(node.pipeline.read_text())["sinks"][0]["publishers"] == ["test://"]


def test_nothing_is_written_unless_gnocchi_is_known_to_have_the_add_on_that_is_asked_for(node):
    before = node.files()
    said = error_of("enable", "--gnocchi-add-on", "--config-file", node.config_file)
    assert "Gnocchi cannot be asked whether it has the add-on" in said
    assert node.files() == before


def test_only_and_a_file_flag_each_leave_the_other_file_alone(node):
    node.tierctl("enable", "--only", "polling")
    assert node.polling.read_text() != POLLING
    output_of("disable", "--polling", node.polling)
    assert (node.polling.read_text(), node.pipeline.read_text()) == (POLLING, PIPELINE)


def test_ceilometer_conf_names_the_files(tmp_path):
    node = Node(tmp_path, conf="[polling]\ncfg_file = other.yaml\n")
    (tmp_path / "other.yaml").write_text(POLLING)
    node.tierctl("enable")
    assert "tiered" in (tmp_path / "other.yaml").read_text()
    assert node.polling.read_text() == POLLING


def test_a_dry_run_and_snippets_show_what_enable_writes_and_write_nothing(node):
    before = node.files()
    diff = node.tierctl("enable", "--dry-run").stdout
    both = node.tierctl("enable", "--snippets").stdout
    one = node.tierctl("enable", "--snippets", "--only", "polling").stdout
    assert node.files() == before

    assert node.tierctl("enable").stdout.startswith(diff.partition("Nothing was written")[0])
    assert one == node.polling.read_text()
    assert both == (
        f"# ==> pipeline.yaml <==\n{node.pipeline.read_text()}\n# ==> polling.yaml <==\n{one}\n"
    )


def test_the_diff_hides_passwords(tmp_path):
    node = Node(tmp_path, pipeline=PIPELINE + "          - https://me:secret@example.test/\n")
    assert "https://me:***@example.test/" in node.tierctl("enable").stdout
    assert "me:secret@" in node.pipeline.read_text()


def test_a_fault_in_one_file_leaves_both_alone(node):
    node.polling.write_bytes(POLLING.replace("What", "Où").encode("cp1252"))
    before = node.files()
    said = error_of("enable", "--config-file", node.config_file)
    assert "polling.yaml:3: is not UTF-8" in said
    assert node.files() == before


def test_enable_refuses_when_the_plugin_does_not_load_and_disable_does_not(node, monkeypatch):
    before = node.files()
    node.tierctl("enable", "--only", "polling")
    monkeypatch.setattr(pollster.ComputePollster, "setup_environment", lambda self: 1 / 0)

    assert "tiered.compute does not load" in error_of("enable", "--config-file", node.config_file)
    node.tierctl("disable")
    assert node.files() == before


def test_a_file_that_changes_meanwhile_is_not_overwritten(node):
    with pytest.raises(TieredError, match="changed while tierctl ran"):
        Change(node.polling, "an earlier text", "ours").apply()
    assert node.polling.read_text() == POLLING


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ([], "found no polling.yaml or pipeline.yaml"),
        (["--polling", "polling.yml"], "polling.yml: does not exist"),
        (["--pipeline", "pipline.yaml"], "pipline.yaml: does not exist"),
        (["--config-file", "absent.conf"], "ceilometer.conf cannot be read"),
    ],
)
def test_a_wrong_path_is_named(arguments, said, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert said in error_of("enable", *arguments)


def test_the_commands_need_no_numpy(node):
    script = (
        "import sys; sys.modules['numpy'] = None; from ceilometer_tiered.cli import main\n"
        "print([main([verb, *sys.argv[1:]]) for verb in ('enable', 'doctor', 'disable')])"
    )
    node.pipeline.write_text(publishing_to("test://"))
    command = [sys.executable, "-c", script, "--config-file", node.config_file]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stdout.endswith("[0, 0, 0]\n")


def test_a_file_with_too_many_values_is_refused_before_it_is_built(tmp_path):
    (path := tmp_path / "polling.yaml").write_text(f"a: &a [{'1,' * 60_000}]\nb: [{'*a,' * 20}]")
    assert "expands to too many values" in error_of("enable", "--polling", path)


def test_a_file_with_an_accent_is_shown_whatever_the_locale(tmp_path):
    node = Node(tmp_path, POLLING.replace("dashboards", "dashboards in Zürich"))
    command = [Path(sys.executable).with_name("tierctl"), "enable", "--dry-run", "--polling"]
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}

    shown = subprocess.check_output([*command, node.polling], env=os.environ | ascii_only)

    assert "Zürich".encode() in shown
