from tests.support.service.site import site  # noqa: F401
