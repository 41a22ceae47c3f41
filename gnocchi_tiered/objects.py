"""Named objects in the wrapped driver's back end.

A folder is a metric or a name of the add-on's own. A metric's objects lie where stock Gnocchi
never reads them, and where it deletes them with the metric. A write is as durable on return as the
back end can make it. Writers of one object hold a lock; readers need none.
"""

import abc
import functools
import os
import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from gnocchi import indexer

# A metric, or a name.
Folder = Any

LARGEST_OBJECT = 32 << 20

_PREFIX = "tiered."


class Objects(abc.ABC):
    def __init__(self, driver: Any) -> None:
        self._driver = driver

    @abc.abstractmethod
    def names(self, folder: Folder) -> list[str]: ...

    @abc.abstractmethod
    def get(self, folder: Folder, name: str, offset: int = 0) -> bytes | None: ...

    @abc.abstractmethod
    def put(self, folder: Folder, name: str, data: bytes) -> None:
        """All at once. A metric's folder must exist."""

    @abc.abstractmethod
    def delete(self, folder: Folder, name: str) -> None: ...

    def replace(self, folder: Folder, name: str, data: bytes) -> None:
        """Put an object that is known to be listed."""
        self.put(folder, name, data)

    def append(self, folder: str, name: str, before: bytes, data: bytes) -> None:
        """Add to an object that holds `before`."""
        self.replace(folder, name, before + data)


def _ours(names: Any, prefix: str = _PREFIX) -> list[str]:
    return [name.removeprefix(prefix) for name in names if name.startswith(prefix)]


class FileObjects(Objects):
    def __init__(self, driver: Any) -> None:
        super().__init__(driver)
        # Gnocchi takes longer over a metric's 17 levels than a read does, and so would pathlib.
        self._metric_path: Callable[[uuid.UUID], str] = functools.lru_cache(256)(
            lambda metric_id: driver._build_metric_dir(indexer.Metric(metric_id, None))
        )

    def names(self, folder: Folder) -> list[str]:
        try:
            return _ours(os.listdir(self._path(folder)))  # noqa: PTH208
        except FileNotFoundError:
            return []

    def get(self, folder: Folder, name: str, offset: int = 0) -> bytes | None:
        try:
            with open(f"{self._path(folder)}/{_PREFIX}{name}", "rb", 0) as file:  # noqa: PTH123
                file.seek(offset)
                return file.readall()
        except FileNotFoundError:
            return None

    def put(self, folder: Folder, name: str, data: bytes) -> None:
        path = Path(self._path(folder))
        if isinstance(folder, str) and not path.exists():
            path.mkdir(0o750, exist_ok=True)
            _sync_folder(path.parent)
        # Always the same name, so that killed writers leave one file at most.
        draft = path / f"draft.{_PREFIX}{name}"
        _write(draft, "wb", data)
        draft.rename(path / f"{_PREFIX}{name}")
        _sync_folder(path)

    def append(self, folder: str, name: str, before: bytes, data: bytes) -> None:
        _write(Path(self._path(folder), _PREFIX + name), "ab", data)

    def delete(self, folder: Folder, name: str) -> None:
        Path(self._path(folder), _PREFIX + name).unlink(missing_ok=True)

    def _path(self, folder: Folder) -> str:
        if isinstance(folder, str):
            return f"{self._driver.basepath}/{_PREFIX}{folder}"
        return self._metric_path(folder.id)


def _write(path: Path, mode: str, data: bytes) -> None:
    with open(path, mode, opener=lambda name, flags: os.open(name, flags, 0o640)) as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())


def _sync_folder(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


class CephObjects(Objects):
    """As in stock, one object's omap lists the others. An empty object is only its key."""

    # Under osd_max_omap_entries_per_request.
    _PAGE = 1000

    def __init__(self, driver: Any) -> None:
        from gnocchi.common.ceph import rados

        super().__init__(driver)
        self._rados = rados

    def names(self, folder: Folder) -> list[str]:
        prefix, keys = self._name(folder, ""), [""]
        while True:
            with self._rados.ReadOpCtx() as op:
                found, _ = self._driver.ioctx.get_omap_vals(op, keys[-1], prefix, self._PAGE)
                try:
                    self._driver.ioctx.operate_read_op(op, self._index(folder))
                except self._rados.ObjectNotFound:
                    return []
                page = [key for key, _ in found]
            keys += page
            if len(page) < self._PAGE:
                return _ours(keys, prefix)

    def get(self, folder: Folder, name: str, offset: int = 0) -> bytes | None:
        try:
            data: bytes = self._driver.ioctx.read(self._name(folder, name), LARGEST_OBJECT, offset)
        except self._rados.ObjectNotFound:
            return None
        return data

    def put(self, folder: Folder, name: str, data: bytes) -> None:
        # The key comes first, so that a crash leaves no object that nothing lists.
        with self._rados.WriteOpCtx() as op:
            self._driver.ioctx.set_omap(op, (self._name(folder, name),), (b"",))
            self._driver.ioctx.operate_write_op(op, self._index(folder))
        if data:
            self.replace(folder, name, data)

    def replace(self, folder: Folder, name: str, data: bytes) -> None:
        self._driver.ioctx.write_full(self._name(folder, name), data)

    def append(self, folder: str, name: str, before: bytes, data: bytes) -> None:
        self._driver.ioctx.append(self._name(folder, name), data)

    def delete(self, folder: Folder, name: str) -> None:
        with suppress(self._rados.ObjectNotFound):
            self._driver.ioctx.remove_object(self._name(folder, name))
        with suppress(self._rados.ObjectNotFound), self._rados.WriteOpCtx() as op:
            self._driver.ioctx.remove_omap_keys(op, (self._name(folder, name),))
            self._driver.ioctx.operate_write_op(op, self._index(folder))

    def _name(self, folder: Folder, name: str) -> str:
        return f"gnocchi_{folder if isinstance(folder, str) else folder.id}_{_PREFIX}{name}"

    def _index(self, folder: Folder) -> str:
        if isinstance(folder, str):
            return f"gnocchi_{_PREFIX}{folder}"
        return str(self._driver._build_unaggregated_timeserie_path(folder, 3))


class RedisObjects(Objects):
    """A metric's are fields of its hash. The others are strings, which can be appended to."""

    def names(self, folder: Folder) -> list[str]:
        return _ours(name.decode() for name in self._driver._client.hkeys(self._hash(folder)))

    def get(self, folder: Folder, name: str, offset: int = 0) -> bytes | None:
        client = self._driver._client
        if isinstance(folder, str):
            return client.getrange(self._string(folder, name), offset, -1) or None
        data = client.hget(self._hash(folder), _PREFIX + name)
        return data[offset:] if data else None

    def put(self, folder: Folder, name: str, data: bytes) -> None:
        with self._driver._client.pipeline() as transaction:
            if isinstance(folder, str):
                transaction.set(self._string(folder, name), data)
                data = b""
            transaction.hset(self._hash(folder), _PREFIX + name, data).execute()

    def append(self, folder: str, name: str, before: bytes, data: bytes) -> None:
        self._driver._client.append(self._string(folder, name), data)

    def delete(self, folder: Folder, name: str) -> None:
        with self._driver._client.pipeline() as transaction:
            if isinstance(folder, str):
                transaction.delete(self._string(folder, name))
            transaction.hdel(self._hash(folder), _PREFIX + name).execute()

    def _hash(self, folder: Folder) -> Any:
        return _PREFIX + folder if isinstance(folder, str) else self._driver._metric_key(folder)

    def _string(self, folder: str, name: str) -> str:
        return f"{_PREFIX}{folder}:{name}"


class S3Objects(Objects):
    def names(self, folder: Folder) -> list[str]:
        prefix = self._key(folder, "")
        pages = self._driver.s3.get_paginator("list_objects_v2").paginate(
            Bucket=self._driver._bucket_name, Prefix=prefix
        )
        return _ours((each["Key"] for page in pages for each in page.get("Contents", ())), prefix)

    def get(self, folder: Folder, name: str, offset: int = 0) -> bytes | None:
        part = {"Range": f"bytes={offset}-"} if offset else {}
        try:
            data: bytes = self._driver.s3.get_object(**self._at(folder, name), **part)[
                "Body"
            ].read()
        except self._driver.s3.exceptions.ClientError as error:
            if error.response["Error"].get("Code") not in ("NoSuchKey", "InvalidRange"):
                raise
            return None
        return data

    def put(self, folder: Folder, name: str, data: bytes) -> None:
        self._driver._put_object_safe(**self._at(folder, name), Body=data)

    def delete(self, folder: Folder, name: str) -> None:
        self._driver.s3.delete_object(**self._at(folder, name))

    def _at(self, folder: Folder, name: str) -> dict[str, str]:
        return {"Bucket": self._driver._bucket_name, "Key": self._key(folder, name)}

    def _key(self, folder: Folder, name: str) -> str:
        return f"{folder if isinstance(folder, str) else folder.id}/{_PREFIX}{name}"


class SwiftObjects(Objects):
    # Without it, a replica that is behind may answer.
    _NEWEST = (("X-Newest", "true"),)

    def names(self, folder: Folder) -> list[str]:
        options = {"prefix": _PREFIX, "full_listing": True, "headers": dict(self._NEWEST)}
        found = self._call("get_container", self._container(folder), **options)
        return _ours(each["name"] for each in found[1]) if found else []

    def get(self, folder: Folder, name: str, offset: int = 0) -> bytes | None:
        headers = dict(self._NEWEST) | ({"Range": f"bytes={offset}-"} if offset else {})
        found = self._call("get_object", self._container(folder), _PREFIX + name, headers=headers)
        return found[1] if found else None

    def put(self, folder: Folder, name: str, data: bytes) -> None:
        if isinstance(folder, str):
            headers = getattr(self._driver, "_put_container_headers", None)
            self._driver.swift.put_container(self._container(folder), headers=headers)
        self.replace(folder, name, data)

    def replace(self, folder: Folder, name: str, data: bytes) -> None:
        self._driver.swift.put_object(self._container(folder), _PREFIX + name, data)

    def delete(self, folder: Folder, name: str) -> None:
        self._call("delete_object", self._container(folder), _PREFIX + name)

    def _call(self, method: str, *arguments: Any, **options: Any) -> Any:
        """None if there is no such object or range."""
        from swiftclient import ClientException

        try:
            return getattr(self._driver.swift, method)(*arguments, **options)
        except ClientException as error:
            if error.http_status not in (404, 416):
                raise
            return None

    def _container(self, folder: Folder) -> str:
        if isinstance(folder, str):
            return f"{self._driver._container_prefix}.{_PREFIX}{folder}"
        return str(self._driver._container_name(folder))


BY_DRIVER: dict[str, type[Objects]] = {
    "ceph": CephObjects,
    "file": FileObjects,
    "redis": RedisObjects,
    "s3": S3Objects,
    "swift": SwiftObjects,
}
