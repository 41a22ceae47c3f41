"""The HTTP API. Servers load `analytics.api.wsgi:application`."""
