"""Profiles that an admin wrote."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path

from oslo_config import cfg

from analytics.profile_sources.answer import Answer
from analytics.profile_sources.charges import decode_charges
from analytics.profile_sources.source import Source
from ceilometer_tiered.core import Field
from ceilometer_tiered.core.policy import decode_profiles
from ceilometer_tiered.files import read_yaml


class FilesSource(Source):
    default_interval = 120
    opts = (cfg.ListOpt("paths", default=[], help="YAML files of profiles."),)

    def fetch(self) -> Answer:
        return read_profile_files(map(Path, self.required("paths")), self.flags)


def read_profile_files(paths: Iterable[Path], flags: Collection[str]) -> Answer:
    def decode(document: Field) -> Answer:
        # An editor or a full disk can leave a file empty, which must not lift its protection.
        if not document:
            document.fail("is empty", "Write 'profiles: []' if there are none")
        profiles = decode_profiles(document, flags)
        return Answer(profiles, charges=decode_charges(document, profiles))

    files = {path: read_yaml(path, decode) for path in paths}
    return Answer(
        tuple(
            replace(profile, name=f"{profile.name} ({path.name})")
            for path, answer in files.items()
            for profile in answer.profiles
        ),
        charges=tuple(charge for answer in files.values() for charge in answer.charges),
    )
