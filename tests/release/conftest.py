from tests.support.release import pinned  # noqa: F401
