"""Profiles that an admin wrote."""

from dataclasses import replace
from pathlib import Path

from oslo_config import cfg

from analytics.profiling._answer import Answer
from analytics.profiling._source import Source
from ceilometer_tiered._core.fields import Field
from ceilometer_tiered._core.profile import Profile, decode_profiles
from ceilometer_tiered._files.documents import read_yaml


class FilesSource(Source):
    default_interval = 120
    opts = (cfg.ListOpt("paths", default=[], help="YAML files of profiles."),)

    def fetch(self) -> Answer:
        return Answer(
            tuple(
                replace(profile, name=f"{profile.name} ({path.name})")
                for path in map(Path, self.required("paths"))
                for profile in read_yaml(path, self._decode)
            )
        )

    def _decode(self, document: Field) -> tuple[Profile, ...]:
        # An editor or a full disk can leave a file empty, which must not lift its protection.
        if not document:
            document.fail("is empty", "Write 'profiles: []' if there are none")
        return decode_profiles(document, self.flags)
