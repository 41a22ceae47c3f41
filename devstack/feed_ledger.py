"""Add the ledger's source and sink to the pipeline.yaml that is named, in place of any before.

The publisher's URL holds a password, so it comes on standard input.
"""

import sys
from pathlib import Path

import yaml

from ceilometer_tiered.config import DEFAULT_PIPELINE

NAME = "tiered_usage"


def feed_ledger(path: Path, url: str) -> None:
    pipeline = yaml.safe_load((path if path.exists() else DEFAULT_PIPELINE).read_bytes())
    ours = {"sources": {"meters": ["*"], "sinks": [NAME]}, "sinks": {"publishers": [url]}}
    for section, entry in ours.items():
        others = [each for each in pipeline[section] if each["name"] != NAME]
        pipeline[section] = [*others, {"name": NAME, **entry}]
    path.write_text(yaml.safe_dump(pipeline, sort_keys=False))


if __name__ == "__main__":
    feed_ledger(Path(sys.argv[1]), sys.stdin.read().strip())
