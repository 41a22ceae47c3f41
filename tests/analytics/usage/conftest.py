from tests.support.service.site import site  # noqa: F401
from tests.support.service.usage import books  # noqa: F401
