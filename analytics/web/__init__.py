"""The web console."""

from analytics.web.app import create_console

__all__ = ["create_console"]
