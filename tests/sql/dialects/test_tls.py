"""`tls`, against servers that are given a certificate while they run."""

import contextlib
import datetime
import ipaddress
import shutil

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.harness import until
from tests.servers.programs import USER

pytestmark = pytest.mark.engines("postgresql", "mysql")

SWITCH = {
    "postgresql": (
        [
            "alter system set ssl_cert_file = '{pem}'",
            "alter system set ssl_key_file = '{pem}'",
            "alter system set ssl = on",
        ],
        ["alter system reset all"],
        "select pg_reload_conf()",
    ),
    "mysql": (
        ["set global ssl_cert = '{pem}'", "set global ssl_key = '{pem}'", "set global ssl_ca = '{pem}'"],
        [
            "set global ssl_cert = 'server-cert.pem'",
            "set global ssl_key = 'server-key.pem'",
            "set global ssl_ca = 'ca.pem'",
        ],
        "alter instance reload tls",
    ),
}


def self_signed(path):
    """A certificate for 127.0.0.1 and its key, in one file."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name, day = x509.Name.from_rfc4514_string("CN=127.0.0.1"), datetime.timedelta(days=1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number(), now - day, now + day)
    address = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    certificate, pem = builder.add_extension(address, False).sign(key, hashes.SHA256()), serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(certificate.public_bytes(pem) + private)
    path.chmod(0o600)
    if USER:
        shutil.chown(path, USER)
    return str(path)


@contextlib.contextmanager
def presenting(database, pem):
    on, off, reload = SWITCH[database.engine.name]
    database.run(*(statement.format(pem=pem) for statement in on), reload)
    try:
        yield
    finally:
        database.run(*off, reload)


async def test_only_a_server_that_the_authority_signed_is_trusted(engine, serving):
    database = engine.create()
    right, wrong = (self_signed(engine.folder / name) for name in ("right.pem", "wrong.pem"))
    with presenting(database, right):
        if engine.name == "postgresql":
            await until(lambda: database.rows("select ssl from pg_stat_ssl where pid = pg_backend_pid()") == [[True]])
        async with serving(database, tls={"ca": right}, limits={"result_bytes": 1_000_000}) as client:
            for size in (1, 8100, 8192, 16_384, 16_400, 300_000):  # Around the sizes of buffers and TLS records.
                assert (await client.data("db_query", sql=f"select repeat('x', {size})"))["rows"] == [["x" * size]]
        async with serving(database, tls={"ca": wrong}) as client:
            assert (await client.error("db_query", sql="select 1"))["code"] == "unavailable"
