"""Keystone, and the few administrative calls that tests need."""

import base64
import secrets

from keystoneauth1.identity import v3
from keystoneauth1.session import Session

from tests.live.stack import wsgi
from tests.live.stack.ini import write_ini
from tests.live.stack.ports import LOOPBACK, free_port
from tests.live.stack.programs import python_program

REGION = "RegionOne"


class Keystone:
    def __init__(self, supervisor, folder, postgres):
        self._supervisor = supervisor
        self._folder = folder
        self._postgres = postgres
        self._port = free_port()
        self._password = secrets.token_hex(8)
        self.url = f"http://{LOOPBACK}:{self._port}/v3"
        self.admin_credentials = self.credentials("admin", "admin")
        self.session = self.session_for("admin", "admin")

    def start(self):
        config = self._folder / "keystone.conf"
        keys = self._write_keys()
        write_ini(
            config,
            {
                "DEFAULT": {"transport_url": "fake://"},
                "database": {"connection": self._postgres.create_database("keystone")},
                "identity": {"password_hash_rounds": 4},
                "credential": {"key_repository": keys},
                "fernet_receipts": {"key_repository": keys},
                "fernet_tokens": {"key_repository": keys},
            },
        )
        manage = [python_program("keystone-manage", "keystone"), "--config-file", config]
        self._supervisor.run("keystone-db-sync", [*manage, "db_sync"], self._folder)
        self._supervisor.run(
            "keystone-bootstrap",
            [
                *manage,
                "bootstrap",
                f"--bootstrap-password={self._password}",
                f"--bootstrap-region-id={REGION}",
                f"--bootstrap-public-url={self.url}",
                f"--bootstrap-internal-url={self.url}",
            ],
            self._folder,
        )
        wsgi.serve(
            self._supervisor,
            "keystone",
            "keystone.wsgi.api:application",
            self._port,
            self._folder,
            env={"OS_KEYSTONE_CONFIG_DIR": str(self._folder)},
        )

    def credentials(self, user_name, project_name):
        """Return the options of a section such as [service_credentials]."""
        return {"auth_type": "password", **self._login(user_name, project_name)}

    def session_for(self, user_name, project_name):
        return Session(auth=v3.Password(**self._login(user_name, project_name)), timeout=60)

    def register_service(self, service_type, name, url):
        service_id = self._create("service", type=service_type, name=name)
        for interface in ("public", "internal"):
            self._create(
                "endpoint", service_id=service_id, interface=interface, region_id=REGION, url=url
            )
        # The catalog comes with the token, so the token in hand lacks the new service.
        self.session.invalidate()
        return service_id

    def create_project(self, name):
        return self._create("project", name=name, domain_id="default")

    def create_user(self, name):
        return self._create("user", name=name, domain_id="default", password=self._password)

    def create_role(self, name):
        """Tests share this Keystone, so the role may be there already."""
        known = self.session.get(f"{self.url}/roles", params={"name": name}).json()["roles"]
        return known[0]["id"] if known else self._create("role", name=name)

    def grant(self, role_name, user_id, project_id):
        [role] = self.session.get(f"{self.url}/roles", params={"name": role_name}).json()["roles"]
        self.session.put(f"{self.url}/projects/{project_id}/users/{user_id}/roles/{role['id']}")

    def _create(self, kind, **fields):
        return self.session.post(f"{self.url}/{kind}s", json={kind: fields}).json()[kind]["id"]

    def _login(self, user_name, project_name):
        return {
            "auth_url": self.url,
            "username": user_name,
            "password": self._password,
            "project_name": project_name,
            "user_domain_id": "default",
            "project_domain_id": "default",
        }

    def _write_keys(self):
        # keystone-manage would take seconds to write the same staged and primary Fernet keys.
        keys = self._folder / "keys"
        keys.mkdir(mode=0o700)
        for name in ("0", "1"):
            (keys / name).write_bytes(base64.urlsafe_b64encode(secrets.token_bytes(32)))
        return keys
