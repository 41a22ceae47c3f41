"""The web console."""

from analytics.web._app import create_console

__all__ = ["create_console"]
