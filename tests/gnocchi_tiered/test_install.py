"""What the commands do to gnocchi.conf, and what the drivers refuse to start with."""

import shutil
import sys
from pathlib import Path

import pytest
from gnocchi import storage
from gnocchi.storage.file import FileStorage

from gnocchi_tiered import cli, install, loading
from tests.support import add_on
from tests.support.gnocchi_store import load_conf

STOCK_PASTE = Path(storage.__file__).parents[1] / "rest" / "api-paste.ini"


@pytest.fixture
def config(tmp_path, monkeypatch):
    add_on.register()
    monkeypatch.setenv("HOME", str(tmp_path))
    path = tmp_path / "gnocchi.conf"
    path.write_text(
        f"# Ours, café\n[indexer]\nurl = postgresql://db\n\n[storage]\nfile_basepath = {tmp_path}\n"
    )
    path.chmod(0o640)
    return path


@pytest.fixture
def run(config, monkeypatch):
    """The command, with no data to move."""
    monkeypatch.setattr(cli, "_hand_back", lambda conf: None)
    monkeypatch.setattr("daiquiri.setup", lambda **_: None)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["gnocchi-tiered", f"--config-file={config}", *arguments])
        cli.main()
        return load_conf(config)

    return run


def append(path, text):
    path.write_text(path.read_text() + text)


def test_installing_twice_and_leaving_keeps_the_rest_of_the_file(config, run):
    lines = config.read_text().splitlines()

    conf, once = run("install"), config.read_text()
    assert (conf.storage.driver, conf.incoming.driver) == ("tiered", "tiered")
    assert "gnocchi_tiered.api.V1Controller" in Path(conf.api.paste_config).read_text()
    run("install")
    assert config.read_text() == once

    conf = run("leave")
    assert (conf.storage.driver, conf.incoming.driver) == ("file", "file")
    assert conf.api.paste_config == "api-paste.ini"
    assert [line for line in config.read_text().splitlines() if line in lines and line] == [
        line for line in lines if line
    ]
    assert config.stat().st_mode & 0o777 == 0o640


def test_a_site_s_own_paste_file_is_copied_and_not_changed(config, run):
    theirs = config.with_name("api-paste.ini")
    theirs.write_text(text := STOCK_PASTE.read_text() + "[filter:audit]\nuse = egg:audit\n")

    assert "[filter:audit]" in Path(run("install").api.paste_config).read_text()
    assert theirs.read_text() == text


@pytest.mark.parametrize("driver", ["file", "tiered"], ids=["stock", "as 0.2.0 had it"])
def test_a_queue_in_redis_keeps_its_driver_and_its_locks(config, run, driver):
    append(config, f"driver: {driver}\n[incoming]\ndriver = redis\nredis_url = redis://queue\n")

    conf = run("install")

    assert conf.coordination_url == "redis://queue"
    assert [loading.wrapped_name(conf, each) for each in ("storage", "incoming")] == [
        "file",
        "redis",
    ]
    assert run("leave").incoming.driver == "redis"


def test_an_option_that_another_file_overrides_is_named(config, run, tmp_path):
    (tmp_path / "conf.d").mkdir()
    (tmp_path / "conf.d" / "late.conf").write_text("[incoming]\ndriver = file\n")

    with pytest.raises(SystemExit, match=r"another file or a variable sets \[incoming\] driver"):
        run(f"--config-dir={tmp_path / 'conf.d'}", "install")


def test_an_unknown_driver_is_refused_before_anything_changes(config, run):
    append(config, "driver = influxdb\n")
    text = config.read_text()

    with pytest.raises(SystemExit, match="cannot wrap the storage driver 'influxdb'"):
        run("install")
    assert config.read_text() == text


def test_the_shipped_paste_file_is_left_by_unsetting_it(config, run):
    shipped = Path(shutil.copy(Path(install.__file__).with_name("api-paste.ini"), config.parent))
    shipped = shipped.rename(shipped.with_name("shipped.ini"))
    append(config, f"driver = tiered\n[api]\npaste_config = {shipped}\n")

    assert run("leave").api.paste_config == "api-paste.ini"
    assert "gnocchi_tiered.api" in shipped.read_text()


def test_a_driver_of_another_gnocchi_is_refused():
    class Newer(FileStorage):
        def _get_splits(self, metrics_aggregations_keys, version=4):
            pass

    loading.require_interface(FileStorage)
    with pytest.raises(SystemExit, match=r"Newer\._get_splits is not as in Gnocchi 4\.6 and 4\.7"):
        loading.require_interface(Newer)
