"""The API's options."""

from oslo_config import cfg

API_OPTIONS = [
    cfg.StrOpt(
        "auth",
        default="none",
        choices=[
            ("keystone", "Check tokens as [keystone_authtoken] says, then the policy."),
            ("none", "Trust every program on this host, and refuse all others."),
        ],
        help="How callers are authenticated.",
    ),
    cfg.HostAddressOpt(
        "host",
        default="127.0.0.1",
        help="Where 'tierctl serve' listens. Any address but loopback needs auth = keystone.",
    ),
    cfg.PortOpt("port", default=8047, min=1, help="The port that 'tierctl serve' listens on."),
    cfg.StrOpt(
        "webhook_secret",
        secret=True,
        help="A password, for HTTP basic authentication, that can open incidents through the "
        "webhook and do nothing else.",
    ),
    cfg.StrOpt(
        "metrics_secret",
        secret=True,
        help="A password, for HTTP basic authentication, that can read /metrics and do nothing "
        "else.",
    ),
]
