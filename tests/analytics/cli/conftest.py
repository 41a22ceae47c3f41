from tests.support.cli import no_service  # noqa: F401
