"""Keystoneauth sessions, from a configuration file or from the command line."""

from __future__ import annotations

import argparse
import os
from typing import TYPE_CHECKING, Any

from ceilometer_tiered.core import TieredError
from ceilometer_tiered.diagnostics import seconds_argument

if TYPE_CHECKING:
    from keystoneauth1.session import Session
    from oslo_config import cfg

TIMEOUT = 60.0

_INTERFACES = ("public", "internal", "admin")
# Each is the option --os-NAME, and the variable OS_NAME.
_ARGUMENTS = {
    "cloud": "a cloud in clouds.yaml",
    "auth-type": "password (default), v3applicationcredential, gnocchi-basic, http_basic or none",
    "auth-url": "Keystone's address",
    "username": "the user, whose password is in OS_PASSWORD",
    "user-domain-name": "the user's domain",
    "project-name": "the project",
    "project-domain-name": "the project's domain",
    "user": "the user, for gnocchi-basic",
    "endpoint": "the service's address, where there is no Keystone",
    "region-name": "the region to look for in the catalog",
    "interface": "public (default), internal or admin",
    "cacert": "a file of certificates to trust",
}


def auth_options() -> list[cfg.Opt]:
    """The options for logging in.

    Each `auth_type` has more options of its own, which are registered when it is loaded.
    """
    from keystoneauth1 import loading
    from oslo_config import cfg

    options = [*loading.get_auth_common_conf_options(), *loading.get_session_conf_options()]
    cfg.set_defaults(options, timeout=TIMEOUT)
    return [
        *options,
        cfg.StrOpt("region_name", help="The region to look for in the catalog."),
        cfg.StrOpt(
            "interface",
            default="public",
            choices=[*_INTERFACES, *(f"{name}URL" for name in _INTERFACES)],
            help="The kind of endpoint to look for in the catalog.",
        ),
    ]


def register_auth_options(conf: cfg.ConfigOpts, group: str) -> None:
    from keystoneauth1 import loading

    conf.register_opts(auth_options(), group=group)
    # This also registers auth_type in the group that auth_section names.
    loading.register_auth_conf_options(conf, group)


def session_from_conf(conf: cfg.ConfigOpts, group: str) -> Session:
    """A session from a configuration file.

    Without an `auth_type`, the session sends no credentials.
    """
    from keystoneauth1 import exceptions, loading
    from oslo_config import cfg

    try:
        register_auth_options(conf, group)
        auth = loading.load_auth_from_conf_options(conf, group)
        session = loading.load_session_from_conf_options(conf, group, auth=auth)
        return _settled(session, conf[group].region_name, conf[group].interface)
    except (exceptions.ClientException, cfg.Error) as error:
        raise TieredError(
            f"the credentials in [{group}] cannot be used: {str(error).rstrip('.')}",
            "Set auth_type there, with the options that it needs",
        ) from None


def add_auth_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("authentication", "Every OS_* variable is read too.")
    for name, meaning in _ARGUMENTS.items():
        group.add_argument(f"--os-{name}", metavar=name.split("-")[-1].upper(), help=meaning)
    group.add_argument("--insecure", action="store_true", help="do not verify certificates")
    group.add_argument(
        "--timeout",
        type=seconds_argument,
        metavar="SECONDS",
        help=f"how long to wait for each reply (default: {TIMEOUT:g})",
    )


def session_from_args(args: argparse.Namespace) -> Session:
    """A session from the command line.

    With no cloud, auth type or Keystone named anywhere, the session sends no credentials.
    """
    names = [name.replace("-", "_") for name in _ARGUMENTS]
    given = {name: value for name in names if (value := getattr(args, f"os_{name}"))}
    known = {name: value for name in names if (value := os.getenv(f"OS_{name.upper()}"))} | given
    if known.keys() & {"cloud", "auth_type", "auth_url"}:
        given.pop("cloud", None)
        session = _cloud_session(known.get("cloud"), given)
    else:
        from keystoneauth1.session import Session

        session = Session(verify=known.get("cacert", True), timeout=TIMEOUT)
    session.timeout = args.timeout or session.timeout
    if args.insecure:
        session.verify = False
    return session


def _cloud_session(name: str | None, given: dict[str, str]) -> Session:
    import yaml
    from keystoneauth1.exceptions import ClientException
    from openstack.config import OpenStackConfig
    from openstack.exceptions import SDKException

    try:
        clouds = OpenStackConfig()
        # Given None, the SDK would mix the options into the only cloud in clouds.yaml.
        name = name or (clouds.envvar_key if clouds.envvar_key in clouds.get_cloud_names() else "")
        cloud = clouds.get_one(name, argparse=argparse.Namespace(**given))
        return _settled(cloud.get_session(), cloud.get_region_name(), cloud.get_interface())
    except yaml.YAMLError as error:
        # The error quotes the line, which may hold a password.
        mark = getattr(error, "problem_mark", None)
        place = f"{mark.name}:{mark.line + 1}" if mark else "clouds.yaml"
        raise TieredError(f"{place}: is not valid YAML", "Mend the file") from None
    except (ClientException, SDKException) as error:
        raise TieredError(
            f"the credentials cannot be used: {str(error).rstrip('.')}",
            "Check --os-cloud and clouds.yaml, or the OS_* variables",
        ) from None


def _settled(loaded: Session, region: str | None, interface: object) -> Session:
    """A session that times out, and finds endpoints in its region without each caller's help."""
    from keystoneauth1.session import Session

    defaults = {"region_name": region or None, "interface": interface or "public"}

    class RegionalSession(Session):
        def get_endpoint(self, auth: Any = None, **wanted: Any) -> str | None:
            wanted |= {name: value for name, value in defaults.items() if not wanted.get(name)}
            return super().get_endpoint(auth, **wanted)

    session = RegionalSession(
        auth=loaded.auth,
        verify=loaded.verify,
        cert=loaded.cert,
        timeout=loaded.timeout or TIMEOUT,
    )
    # The adapters hold the TLS settings. The loaded session closes its own pool when it goes.
    for scheme, adapter in loaded.session.adapters.items():
        session.mount(scheme, adapter)
    return session
