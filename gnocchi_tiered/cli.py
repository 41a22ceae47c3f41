"""The commands gnocchi-tiered and gnocchi-tiered-fill. Both take Gnocchi's own options."""

import contextlib
import logging
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gnocchi import service
from oslo_config import cfg

from gnocchi_tiered import install, leave, loading
from gnocchi_tiered.driver import Locked

_RESTART = "Restart Gnocchi's API and metricd."
_ACTION = cfg.StrOpt(
    "action",
    positional=True,
    required=True,
    choices=["install", "leave"],
    help="install: turn the add-on on in gnocchi.conf. leave: store every metric in stock's "
    "format, and then turn it off.",
)
_DRY_RUN = cfg.BoolOpt(
    "dry-run", default=False, help="Only count the metrics that are not yet in stock's format."
)


def main() -> None:
    with _errors_as_messages():
        conf = _load(_ACTION)
        if not conf.config_file:
            sys.exit("There is no gnocchi.conf in the usual places. Give --config-file.")
        path = Path(conf.config_file[-1])
        if not os.access(path.resolve().parent, os.W_OK):
            sys.exit(f"{path} cannot be changed by this user.")
        if conf.action == "install":
            _apply(path, install.turn_on(conf, path))
            with _as_owner_of_files(conf := _load(_ACTION)):
                loading.storage_driver(conf.storage).state.set_leaving(False)
            print(f"The add-on is on in {path}. {_RESTART}")
        elif conf.storage.driver == loading.NAME:
            _hand_back(conf)
            _apply(path, install.turn_off(conf))
            print(f"The add-on is off in {path}. {_RESTART}")
        else:
            print(f"The add-on is already off in {path}.")


def fill() -> None:
    """The data's part of leaving, for sites whose configuration a deployment tool writes."""
    with _errors_as_messages():
        conf = _load(_DRY_RUN)
        if conf.storage.driver != loading.NAME:
            sys.exit("[storage] driver is not 'tiered'. Run this before you take the add-on out.")
        if conf.dry_run:
            with _as_owner_of_files(conf):
                count = sum(1 for _ in leave.remaining(_incoming(conf).compactor))
            print(f"Sparse metrics: {count}")
        else:
            _hand_back(conf)


def _load(option: cfg.Opt) -> Any:
    conf = cfg.ConfigOpts()
    conf.register_cli_opt(option)
    return service.prepare_service(conf=conf, log_to_std=True, logging_level=logging.WARNING)


def _incoming(conf: Any) -> Any:
    if conf.incoming.driver != loading.NAME:
        loading.wrapped_name(conf, "incoming")
        conf.set_override("tiered_driver", conf.incoming.driver, "incoming")
    return loading.incoming_driver(conf.incoming)


def _hand_back(conf: Any) -> None:
    with _as_owner_of_files(conf):
        incoming = _incoming(conf)
        print(f"Metrics filled for good: {leave.hand_back(incoming.compactor, incoming)}")


def _apply(path: Path, changes: install.Changes) -> None:
    install.edit(path, changes)
    conf = _load(_ACTION)
    for section, option in (("storage", "driver"), ("incoming", "driver"), ("api", "paste_config")):
        if changes.get((section, option)) not in (None, conf[section][option]):
            sys.exit(
                f"{path} is changed, but another file or a variable sets [{section}] {option}. "
                "Take it out there, and run this again."
            )


@contextlib.contextmanager
def _as_owner_of_files(conf: Any) -> Iterator[None]:
    """Gnocchi could not change the files that root made."""
    folder = Path(conf.storage.file_basepath)
    if os.geteuid() or loading.wrapped_name(conf, "storage") != "file" or not folder.exists():
        yield
        return
    group = os.getegid()
    os.setegid(folder.stat().st_gid)
    os.seteuid(folder.stat().st_uid)
    try:
        yield
    finally:
        os.seteuid(0)
        os.setegid(group)


@contextlib.contextmanager
def _errors_as_messages() -> Iterator[None]:
    try:
        yield
    except cfg.Error as error:
        sys.exit(f"gnocchi.conf or the command line cannot be read: {error}")
    except install.CannotEdit as error:
        sys.exit(str(error))
    except (OSError, Locked, leave.Unfinished) as error:
        sys.exit(f"{error}\nNothing is lost. Run the command again to go on.")
    except KeyboardInterrupt:
        sys.exit("Interrupted. Run the command again to go on.")
