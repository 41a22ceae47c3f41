"""`tierctl agent suspend` and `tierctl agent resume`."""

from __future__ import annotations

import argparse
import logging
from typing import TYPE_CHECKING

from ceilometer_tiered.cli.output import Command
from ceilometer_tiered.diagnostics import add_conf

if TYPE_CHECKING:
    from ceilometer_tiered.node.site import Site

LOG = logging.getLogger(__name__)


class _OnThisNode(Command):
    def get_parser(self, prog_name: str) -> argparse.ArgumentParser:
        parser = super().get_parser(prog_name)
        add_conf(parser)
        return parser


def _site(args: argparse.Namespace) -> Site:
    from ceilometer_tiered.config.conf import read_conf
    from ceilometer_tiered.node.site import Site

    return Site(read_conf(args), None, None)


class SuspendAgents(_OnThisNode):
    """Have this node's agents poll as stock does, with no need of the service or the bus."""

    def take_action(self, parsed_args: argparse.Namespace) -> None:
        from ceilometer_tiered.node.state import suspend_node

        path = suspend_node(_site(parsed_args))
        LOG.info("Agents here poll as stock does from their next tick, while there is %s.", path)


class ResumeAgents(_OnThisNode):
    """End 'tierctl agent suspend' on this node."""

    def take_action(self, parsed_args: argparse.Namespace) -> None:
        from ceilometer_tiered.node.state import resume_node

        if resume_node(_site(parsed_args)):
            LOG.info("Agents here obey their plan again from their next tick.")
        else:
            LOG.info("This node was not suspended.")
