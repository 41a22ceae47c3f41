from tests.support.history.servers import server  # noqa: F401
