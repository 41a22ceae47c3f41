"""A node's ceilometer.conf and YAML files, found and read as its agents would."""

import argparse
import io
import re
from collections.abc import Sequence
from contextlib import redirect_stderr
from pathlib import Path
from typing import Any

import ceilometer
import yaml
from ceilometer import keystone_client
from ceilometer import opts as stock_opts
from ceilometer.compute import pollsters
from oslo_config import cfg
from oslo_log import log

from ceilometer_tiered import opts
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.diagnostics import describe
from ceilometer_tiered.files import FileError, read_bytes, require_few_values, require_plain_spaces

# What the notification agent reads when it finds no pipeline.yaml. polling.yaml has no default.
DEFAULT_PIPELINE = Path(ceilometer.__file__).parent / "pipeline" / "data" / "pipeline.yaml"

_LARGEST = 16 << 20

# The base of the pollsters that read only what discovery found, for isinstance(). 22 has none.
WITHOUT_A_CALL = getattr(pollsters, "InstanceMetadataPollster", ())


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
        # For a logging option, oslo.config prints the name alone and exits.
        with redirect_stderr(printed := io.StringIO()):
            conf(arguments, project=project, prog=program)
    except SystemExit:
        if not (named := re.search(r"argument --(\w+):", printed.getvalue())):
            raise TieredError(printed.getvalue().strip(), "Check the options") from None
        usual = conf.default_config_files, conf.default_config_dirs
        read = (files, folders) if arguments else usual
        raise _bad_value(named[1], read[0], read[1], f"{project}.conf is wrong") from None
    except cfg.ConfigFileParseError as error:
        # The error quotes the line, which may hold a password.
        line = re.search(r":(\d+), ", str(error))
        raise TieredError(
            f"{project}.conf cannot be read: {error.config_file}{line[0][:-2] if line else ''} "
            "is neither a [section] nor an option in one",
            "Write [section] headings and 'name = value' lines, with no byte order mark",
        ) from None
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
        what = "[tiered] in ceilometer.conf is wrong"
        if named := re.match(
            r"Value for option (\w+) .*? is not valid: (.*)", str(error), re.DOTALL
        ):
            raise _bad_value(named[1], conf.config_file, conf.config_dirs, what, named[2]) from None
        raise TieredError(f"{what}: {describe(error)}", "Mend that option") from None


def _bad_value(
    name: str, files: Sequence[Path | str], folders: Sequence[Path | str], what: str, why: str = ""
) -> TieredError:
    """The error for an option, at the last line that sets it."""
    paths = [*map(Path, files), *(p for each in folders for p in sorted(Path(each).glob("*.conf")))]
    place, remedy = "", "Mend that option"
    for path in filter(Path.is_file, paths):
        for number, line in enumerate(read_text(path).splitlines(), 1):
            if re.match(rf"{name}\s*[=:]", line):
                place, has_comment = f" at {path}:{number}", re.search(r"\s[#;]", line)
                remedy = "Move the comment to a line of its own" if has_comment else remedy
    return TieredError(f"{what}{place}: option {name} has a bad value{why and f' ({why})'}", remedy)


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


def exports_to_prometheus(conf: Any) -> bool:
    """The exporter came in Ceilometer 24."""
    return bool(getattr(conf.polling, "enable_prometheus_exporter", False))


def sends_notifications(conf: Any) -> bool:
    """Before the exporter, they could not be turned off."""
    return bool(getattr(conf.polling, "enable_notifications", True))


def discovers_names(conf: Any) -> bool:
    """The option was renamed in Ceilometer 25."""
    names = ("identity_name_discovery", "tenant_name_discovery")
    return next(bool(conf.polling[name]) for name in names if name in conf.polling)
