"""Who is calling, and whether they may."""

import hmac
import logging
from typing import Any
from urllib.parse import urlsplit

import webob
from flask import Request
from keystoneauth1.exceptions import ClientException
from keystonemiddleware.auth_token import AuthProtocol
from oslo_config import cfg
from oslo_context.context import RequestContext
from oslo_policy import policy

from analytics.api.errors import Forbidden, Unauthenticated
from analytics.api.permissions import Caller
from analytics.api.policies import list_rules
from analytics.api.routes import Endpoint
from analytics.common.http import is_loopback
from analytics.store.database import Unavailable
from ceilometer_tiered.core import TieredError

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

LOG = logging.getLogger(__name__)

_PROXY_HEADERS = ("Forwarded", "X-Forwarded-For", "X-Real-IP")


class Authenticator:
    def __init__(self, conf: cfg.ConfigOpts) -> None:
        self._options = conf.api
        self._keystone = _Keystone(conf) if conf.api.auth == "keystone" else None

    def require_reachable(self, request: Request) -> None:
        """Without authentication, refuse other hosts, and other sites in a local browser."""
        if self._keystone:
            return
        remedy = "Call it at 127.0.0.1 from its own host, or set [api] auth = keystone"
        if not is_loopback(request.remote_addr) or any(
            h in request.headers for h in _PROXY_HEADERS
        ):
            raise Forbidden("without authentication, other hosts are not served", remedy)
        # A page whose name was pointed at loopback still sends that name.
        if not is_loopback(_host_in(request.headers.get("Host", ""))):
            raise Forbidden("without authentication, the Host header must be loopback", remedy)

    def authorise(self, endpoint: Endpoint, request: Request) -> Caller:
        if endpoint.rule is None:
            return Caller("anyone")
        basic = request.authorization
        if endpoint.secret and basic and basic.type == "basic":
            self._require_secret(endpoint.secret, basic.password or "")
            return Caller(endpoint.secret)
        caller = self.identify(request)
        caller.require(endpoint.rule)
        return caller

    def identify(self, request: Request, token: str | None = None) -> Caller:
        """Find who is calling. A token given here takes the place of the request's own."""
        if self._keystone is None:
            return Caller("local", unrestricted=True)
        return self._keystone.identify(request, token)

    def _require_secret(self, option: str, offered: str) -> None:
        secret = self._options[option]
        if not (secret and hmac.compare_digest(secret.encode(), offered.encode())):
            LOG.warning("A caller gave a wrong password for [api] %s", option)
            raise Unauthenticated(
                "the password is wrong", f"Send [api] {option}", 'Basic realm="ceilometer-tiered"'
            )


class _Keystone:
    """Checks tokens with keystonemiddleware.

    The middleware is called for a request, and does not wrap the application. So open paths work
    while Keystone is down, and its refusals have the form of every other error.
    """

    def __init__(self, conf: cfg.ConfigOpts) -> None:
        settings = {"oslo_config_config": conf, "delay_auth_decision": False}
        try:
            self._middleware: Any = AuthProtocol(webob.Response(status=204), settings)
        except (ClientException, cfg.Error) as error:
            raise TieredError(
                f"[keystone_authtoken] cannot be used: {str(error).rstrip('.')}", "Mend it"
            ) from None
        options = conf.keystone_authtoken
        if not (options.www_authenticate_uri and (options.auth_type or options.auth_section)):
            raise TieredError(
                "[api] auth is keystone, but [keystone_authtoken] is incomplete",
                "Set www_authenticate_uri and auth_type there, with the service's credentials",
            )
        self._challenge = f'Keystone uri="{options.www_authenticate_uri}"'
        self._enforcer = policy.Enforcer(conf)
        self._enforcer.register_defaults(list_rules())
        try:
            self._enforcer.load_rules()
        except (ValueError, AttributeError, cfg.Error) as error:
            cause = " ".join(str(error).split())
            raise TieredError(
                f"the policy cannot be read: {cause}", "Mend [oslo_policy] policy_file"
            ) from None

    def identify(self, request: Request, token: str | None) -> Caller:
        # The middleware removes any identity headers that came with the request, and adds its own.
        asked = webob.Request(dict(request.environ))
        if token is not None:
            asked.headers["X-Auth-Token"] = token
        try:
            status = asked.get_response(self._middleware).status_code
        except ClientException:
            status = 503
        if status >= 500:
            raise Unavailable(
                "Keystone cannot check the token", "Check Keystone, and [keystone_authtoken]"
            )
        if status != 204:
            raise Unauthenticated(
                "the request has no valid token",
                "Give credentials with --os-cloud or the OS_* variables, or send X-Auth-Token",
                self._challenge,
            )
        context = RequestContext.from_environ(asked.environ, overwrite=False)
        return Caller(str(context.user_name or context.user_id), context, self._enforcer)


def _host_in(header: str) -> str | None:
    try:
        return urlsplit(f"//{header}").hostname
    except ValueError:
        return None
