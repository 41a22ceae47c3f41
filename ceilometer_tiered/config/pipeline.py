"""pipeline.yaml, as the notification agent reads it."""

from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from ceilometer.agent import Source
from ceilometer.pipeline import sample

from ceilometer_tiered.config.conf import (
    DEFAULT_PIPELINE,
    find_file,
    load_yaml,
    read_text,
    refused,
)
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.diagnostics import masked
from ceilometer_tiered.files import FileError, require_plain_spaces
from ceilometer_tiered.sink import SCHEME, Sink, parse_sink


@dataclass(frozen=True)
class SinkPublisher:
    """One publisher of one sink, and the meters of each source that feeds it."""

    path: Path
    sink_name: str
    url: str
    feeds: tuple[tuple[str, ...], ...]

    def __str__(self) -> str:
        return f"publisher {masked(self.url)} of sink {self.sink_name!r}"

    @property
    def wrapped(self) -> bool:
        return scheme_of(self.url) == SCHEME

    def sink(self) -> Sink:
        if not self.wrapped:
            return Sink(self.url)
        try:
            return parse_sink(self.url)
        except TieredError as error:
            raise self.fault(f"is malformed: {error.cause}", error.remedy) from None

    def takes(self, meter: str) -> bool:
        return any(Source.is_supported(meters, meter) for meters in self.feeds)

    def fault(self, cause: str, remedy: str) -> FileError:
        return FileError(self.path, None, f"{self} {cause}", remedy)


def scheme_of(url: str) -> str:
    return url.partition(":")[0].lower()


def completed(url: str) -> str:
    """The URL in full, since Ceilometer also takes a bare name."""
    return url if "://" in url else f"{url}://"


def parse_pipeline(path: Path, text: str) -> list[SinkPublisher]:
    document = load_yaml(path, text)
    try:
        pipelines = _ValidatingManager(document).pipelines
        return [
            SinkPublisher(
                path,
                str(sink["name"]),
                completed(url),
                tuple(tuple(p.source.meters) for p in pipelines if p.sink.name == sink["name"]),
            )
            for sink in document["sinks"]
            for url in sink["publishers"]
        ]
    except Exception as error:
        shape = "List 'sources' with name, meters and sinks, and 'sinks' with name and publishers"
        require_plain_spaces(path, text)
        raise refused(path, error, shape) from None


def loaded_pipeline(conf: Any) -> list[SinkPublisher]:
    """The publishers that a notification agent with these options loads."""
    path = find_file(conf, conf.pipeline_cfg_file) or DEFAULT_PIPELINE
    return parse_pipeline(path, read_text(path))


class _ValidatingManager(sample.SamplePipelineManager):  # type: ignore[misc]
    """Ceilometer's own validation, with no publisher loaded."""

    def __init__(self, document: Any) -> None:
        self._document = document
        super().__init__(SimpleNamespace(pipeline_cfg_file=None))

    def load_config(self, cfg_file: object) -> Any:
        return self._document

    def pm_sink(self, conf: object, definition: Any, publishers: object) -> Any:
        urls = definition.get("publishers") or []
        if not isinstance(urls, list) or not all(isinstance(url, str) for url in urls):
            raise TypeError
        return sample.SampleSink(conf, definition, {})
