"""Sessions are only built here. tests/live/test_history.py logs in to the real Keystone."""

import argparse
import os
import subprocess
import sys

import pytest
from oslo_config import cfg

from analytics.common.keystone import (
    add_auth_arguments,
    register_auth_options,
    session_from_args,
    session_from_conf,
)
from ceilometer_tiered.core import TieredError

URL = "http://127.0.0.1:1"
LOGINS = [
    ("Password", {"auth_type": "password", "auth_url": URL, "username": "u", "password": "p"}),
    (
        "ApplicationCredential",
        {
            "auth_type": "v3applicationcredential",
            "auth_url": URL,
            "application_credential_id": "i",
            "application_credential_secret": "s",
        },
    ),
    ("GnocchiBasicPlugin", {"auth_type": "gnocchi-basic", "user": "u", "endpoint": URL}),
    ("HTTPBasicAuth", {"auth_type": "http_basic", "username": "u", "password": "p"}),
    ("NoAuth", {"auth_type": "none", "endpoint": URL}),
    ("NoneType", {}),
]


@pytest.fixture(autouse=True)
def clouds(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith("OS_")]:
        monkeypatch.delenv(name)
    path = tmp_path / "clouds.yaml"
    path.write_text(
        f"clouds: {{a: {{auth_type: gnocchi-basic, auth: {{user: u, endpoint: '{URL}/a'}}}}}}"
    )
    monkeypatch.setenv("OS_CLIENT_CONFIG_FILE", str(path))
    return path


def from_conf(folder, options):
    lines = "".join(f"{name} = {value}\n" for name, value in options.items())
    (folder / "a.conf").write_text(f"[history]\n{lines}")
    conf = cfg.ConfigOpts()
    register_auth_options(conf, "history")
    conf([], default_config_files=[str(folder / "a.conf")])
    return session_from_conf(conf, "history")


def from_args(*arguments):
    parser = argparse.ArgumentParser()
    add_auth_arguments(parser)
    return session_from_args(parser.parse_args(arguments))


@pytest.mark.parametrize(("plugin", "options"), LOGINS)
def test_each_login_works_from_a_file_and_from_variables(plugin, options, tmp_path, monkeypatch):
    for name, value in options.items():
        monkeypatch.setenv(f"OS_{name.upper()}", value)
    for session in (from_conf(tmp_path, options), from_args()):
        assert (type(session.auth).__name__, session.timeout) == (plugin, 60)


def test_a_cloud_is_read_from_clouds_yaml():
    session = from_args("--os-cloud", "a", "--timeout", "5", "--insecure")
    assert (session.get_endpoint(), session.timeout, session.verify) == (f"{URL}/a", 5, False)


def test_options_alone_are_enough():
    session = from_args("--os-auth-type", "gnocchi-basic", "--os-user", "u", "--os-endpoint", URL)
    assert session.get_endpoint() == URL
    assert session.get_auth_headers() == {"Authorization": "basic dTo="}


@pytest.mark.parametrize("options", [{"auth_type": "pasword"}, {"auth_type": "password"}])
def test_unusable_credentials_name_their_section(options, tmp_path):
    with pytest.raises(TieredError, match=r"the credentials in \[history\] cannot be used"):
        from_conf(tmp_path, options)


def test_an_unknown_cloud_is_named():
    with pytest.raises(TieredError, match="Cloud b was not found"):
        from_args("--os-cloud", "b")


def test_a_broken_clouds_yaml_is_not_quoted(clouds):
    clouds.write_text("clouds:\n  password: secret: x")
    with pytest.raises(TieredError, match=r"clouds\.yaml") as raised:
        from_args("--os-cloud", "a")
    assert "secret: x" not in str(raised.value)


def test_importing_the_arguments_loads_nothing_heavy():
    code = "import sys, analytics.cli.options; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "analytics.common.keystone" in loaded
    assert not {"keystoneauth1", "numpy", "openstack"} & set(loaded)
