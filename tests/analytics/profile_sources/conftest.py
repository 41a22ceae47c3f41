from tests.support.service.rest_server import fake  # noqa: F401
