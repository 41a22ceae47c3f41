"""`tierctl key rotate`."""

import argparse

from analytics.cli.client import Json, ServiceClient
from analytics.cli.service.confirming import Confirming


class RotateKey(Confirming):
    """Replace the key that signs plans. Agents follow with no gap, no edit and no restart."""

    def change(self, client: ServiceClient, args: argparse.Namespace) -> Json:
        return client.post("key/rotate", reason=args.reason)
