"""Getting a person a token from Keystone, and revoking it."""

import logging
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field

from keystoneauth1 import exceptions, loading
from keystoneauth1.identity import v3
from keystoneauth1.session import Session
from oslo_config import cfg

from analytics.api.errors import Unauthenticated
from analytics.store.database import Unavailable
from ceilometer_tiered.core import TieredError

LOG = logging.getLogger(__name__)

_TIMEOUT = 30
_PROJECTS_NAMED = 10


@dataclass(frozen=True)
class Login:
    user: str
    domain: str
    project: str
    password: str = field(repr=False)


class Keystone:
    """The Keystone of [keystone_authtoken], reached just as the middleware reaches it."""

    def __init__(self, conf: cfg.ConfigOpts) -> None:
        self._options = options = conf.keystone_authtoken
        credentials = conf[options.auth_section] if options.auth_section else options
        url = getattr(credentials, "auth_url", None) or options.www_authenticate_uri
        self._url = f"{url.rstrip('/').removesuffix('/v3')}/v3"

    def issue(self, login: Login) -> str:
        """Get a token. With no project named it is for the system, or the user's only project."""
        password = v3.Password(
            self._url,
            username=login.user,
            password=login.password,
            user_domain_name=login.domain,
            unscoped=True,
        )
        with self._session() as session:
            proof = str(password.get_token(session))
            if not login.project:
                with suppress(exceptions.Unauthorized):
                    return str(v3.Token(self._url, proof, system_scope="all").get_token(session))
            project = self._choose_project(session, password, login.project)
            return str(v3.Token(self._url, proof, project_id=project).get_token(session))

    def revoke(self, token: str) -> None:
        headers = {"X-Auth-Token": token, "X-Subject-Token": token}
        # One that has expired, or was revoked already, is as good as revoked.
        with suppress(TieredError), self._session() as session:
            session.delete(f"{self._url}/auth/tokens", headers=headers, raise_exc=False)

    def _choose_project(self, session: Session, auth: v3.Password, wanted: str) -> str:
        projects = session.get(f"{self._url}/auth/projects", auth=auth).json()["projects"]
        if not projects:
            raise TieredError("you have no role on any project", "Ask an admin for one")
        fitting = [
            each["id"]
            for each in projects
            if wanted.casefold() in ("", each["id"].casefold(), each["name"].casefold())
        ]
        if len(fitting) == 1:
            return str(fitting[0])
        if wanted and fitting:
            raise TieredError("several of your projects have that name", "Give the project's id")
        names = sorted(each["name"] for each in projects)
        more = " and others" if len(names) > _PROJECTS_NAMED else ""
        raise TieredError(
            "you have no role on that project" if wanted else "you have several projects",
            f"Name one of yours: {', '.join(names[:_PROJECTS_NAMED])}{more}",
        )

    @contextmanager
    def _session(self) -> Iterator[Session]:
        options = self._options
        session = loading.session.Session().load_from_options(
            cert=options.certfile,
            key=options.keyfile,
            cacert=options.cafile,
            insecure=options.insecure,
            timeout=options.http_connect_timeout or _TIMEOUT,
        )
        try:
            with closing(session.session):
                yield session
        except exceptions.MissingAuthMethods:
            raise _refusal("this account needs a second factor", "Sign in with a token") from None
        except (exceptions.Unauthorized, exceptions.BadRequest):
            raise _refusal(
                "Keystone did not accept that user name, password and domain",
                "Check them, and that the password has not expired",
            ) from None
        except exceptions.ClientException as error:
            # Anyone may ask, and the error names hosts.
            LOG.warning("Keystone cannot be used: %s", error)
            raise Unavailable(
                "Keystone does not answer", "Try again, or check Keystone and [keystone_authtoken]"
            ) from None


def _refusal(cause: str, remedy: str) -> Unauthenticated:
    return Unauthenticated(cause, remedy, challenge="Keystone")
