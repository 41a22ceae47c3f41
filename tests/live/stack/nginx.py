"""nginx, which ends TLS and takes turns between some servers."""

from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.live.stack.ports import LOOPBACK, free_port, is_listening
from tests.live.stack.programs import system_program

_TEMPORARY = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")


def start_tls_proxy(supervisor, folder, ports):
    """Return its URL. `folder`/access.log has the server, status and path of each request.

    As by default, it passes on neither the Host header nor the scheme.
    """
    port = free_port()
    (folder / "proxy.pem").write_bytes(_self_signed())
    (folder / "nginx.conf").write_text(f"""
        daemon off; master_process off; pid nginx.pid; error_log stderr; events {{}}
        http {{
            {" ".join(f"{kind}_temp_path {kind};" for kind in _TEMPORARY)}
            log_format brief '$upstream_addr $status $uri'; access_log access.log brief;
            upstream api {{ {" ".join(f"server {LOOPBACK}:{each};" for each in ports)} }}
            server {{
                listen {LOOPBACK}:{port} ssl;
                ssl_certificate proxy.pem; ssl_certificate_key proxy.pem;
                location / {{ proxy_pass http://api; }}
            }}
        }}
    """)
    nginx = system_program("nginx", "nginx", ["/usr/sbin"])
    command = [nginx, "-e", "stderr", "-p", folder, "-c", folder / "nginx.conf"]
    supervisor.start("nginx", command, folder).wait_until_ready(lambda: is_listening(port))
    return f"https://{LOOPBACK}:{port}"


def _self_signed():
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string(f"CN={LOOPBACK}")
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1)
    builder = builder.not_valid_before(now).not_valid_after(now + timedelta(days=1))
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    certificate = builder.sign(key, hashes.SHA256()).public_bytes(pem)
    return certificate + key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain)
