"""Which of a node's files a command is about."""

import argparse
from dataclasses import dataclass
from pathlib import Path

from oslo_config import cfg

from ceilometer_tiered.config.conf import DEFAULT_PIPELINE, find_file, read_conf
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.files import FileError

ADMINS_UNITS = Path("/etc/systemd/system")


@dataclass(frozen=True)
class Site:
    """A node's options and files. It may lack either file; a missing pipeline is the default."""

    conf: cfg.ConfigOpts
    polling: Path | None
    pipeline: Path | None
    units: Path = ADMINS_UNITS
    # Whether only these files were named, which may be copies, and so nothing else is touched.
    only_files: bool = False


def find_site(args: argparse.Namespace) -> Site:
    conf = read_conf(args)
    polling, pipeline = args.polling, args.pipeline
    for path, has_default in ((polling, False), (pipeline, True)):
        if path and not path.exists() and not (has_default and _stands_for_default(path)):
            raise FileError(path, None, "does not exist", "Check the path")
    # Someone who names only a copy of one file does not mean the node's other file too.
    only_files = bool(polling or pipeline) and not (args.config_file or args.config_dir)
    if not only_files:
        polling = polling or find_file(conf, conf.polling.cfg_file)
        pipeline = pipeline or find_file(conf, conf.pipeline_cfg_file) or _new_pipeline(conf)
    site = Site(
        conf,
        None if args.only == "pipeline" else polling,
        None if args.only == "polling" else pipeline,
        args.units or ADMINS_UNITS,
        only_files,
    )
    if not site.polling and not site.pipeline:
        raise TieredError(
            f"found no {args.only}.yaml" if args.only else "found no polling.yaml or pipeline.yaml",
            "Give the agents' --config-file, or name the files with --polling and --pipeline",
        )
    return site


def _stands_for_default(path: Path) -> bool:
    return path.name == DEFAULT_PIPELINE.name and path.parent.is_dir()


def _new_pipeline(conf: cfg.ConfigOpts) -> Path | None:
    """Where the agent would find a pipeline.yaml, if it now falls back on the default."""
    folders = [Path(each).parent for each in reversed(conf.config_file)]
    folders += map(Path, conf.config_dirs)
    if conf.pipeline_cfg_file != DEFAULT_PIPELINE.name or not folders:
        return None
    return folders[0] / DEFAULT_PIPELINE.name
