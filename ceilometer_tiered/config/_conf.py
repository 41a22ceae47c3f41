"""A node's ceilometer.conf and YAML files, found and read as its agents would."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import ceilometer
import yaml
from ceilometer import keystone_client
from ceilometer import opts as stock_opts
from oslo_config import cfg
from oslo_log import log

from ceilometer_tiered import opts
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.diagnostics import describe
from ceilometer_tiered.files import FileError, read_bytes, require_few_values, require_plain_spaces

# What the notification agent reads when it finds no pipeline.yaml. polling.yaml has no default.
DEFAULT_PIPELINE = Path(ceilometer.__file__).parent / "pipeline" / "data" / "pipeline.yaml"

_LARGEST = 16 << 20


class InspectedOptions(cfg.ConfigOpts):
    """An agent's options as a command has read them. What is loaded with them is not running."""


def read_conf(args: argparse.Namespace, program: str = "ceilometer") -> cfg.ConfigOpts:
    """The agents' options. Ceilometer's own set-up would also open their log files."""
    conf = InspectedOptions()
    for group, options in stock_opts.list_opts():
        conf.register_opts(list(options), None if group == "DEFAULT" else group)
    keystone_client.register_keystoneauth_opts(conf)
    log.register_options(conf)
    opts.register_opts(conf)
    parse_conf(conf, args.config_file, args.config_dir, "ceilometer", program)
    keystone_client.post_register_keystoneauth_opts(conf)
    return conf


def parse_conf(
    conf: cfg.ConfigOpts, files: Sequence[Path], folders: Sequence[Path], project: str, program: str
) -> None:
    arguments = [f"--config-file={each}" for each in files]
    arguments += [f"--config-dir={each}" for each in folders]
    try:
        conf(arguments, project=project, prog=program)
    except (cfg.Error, OSError, UnicodeError) as error:
        raise TieredError(
            f"{project}.conf cannot be read: {describe(error)}",
            "Check its path and syntax, and run as a user who may read it",
        ) from None


def require_options(conf: cfg.ConfigOpts) -> None:
    """Check [tiered] now. oslo.config would find a bad value at its first use, during a tick."""
    try:
        dict(conf.tiered)
    except (cfg.Error, ValueError) as error:
        raise TieredError(
            f"[tiered] in ceilometer.conf is wrong: {describe(error)}", "Mend that option"
        ) from None


def suspension_file(conf: cfg.ConfigOpts) -> Path:
    return Path(conf.tiered.state_folder, "suspended")


def find_file(conf: cfg.ConfigOpts, name: str) -> Path | None:
    found = conf.find_file(name)
    return Path(found) if found else None


def read_text(path: Path) -> str:
    """The file as it is, with its line ends and any byte order mark."""
    try:
        return read_bytes(path, _LARGEST).decode("utf-8")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise FileError(
            path, line, "is not UTF-8, so Ceilometer cannot read it", "Save it as UTF-8"
        ) from None


def load_yaml(path: Path, text: str) -> Any:
    """Parse YAML as Ceilometer does, which allows things that our own documents do not."""
    require_few_values(path, text)
    try:
        return yaml.safe_load(text)
    except yaml.MarkedYAMLError as error:
        require_plain_spaces(path, text)
        line = error.problem_mark.line + 1 if error.problem_mark else None
        cause = f"Ceilometer cannot read this YAML: {error.problem}"
        raise FileError(path, line, cause, "Mend that line") from None
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        cause = f"Ceilometer cannot read this YAML: {describe(error)}"
        raise FileError(path, None, cause, "Mend it, and save it as UTF-8") from None


def refused(path: Path, error: Exception, shape: str, what: str = "this file") -> FileError:
    # The whole text of Ceilometer's exceptions quotes the file, passwords included.
    reason = getattr(error, "msg", None) or "a part is missing, empty or of the wrong type"
    return FileError(path, None, f"Ceilometer would refuse {what}: {reason}", shape)
