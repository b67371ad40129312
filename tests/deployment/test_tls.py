"""TLS on the listener, and callers known by their certificates."""

import ssl
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import httpx
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.deployment.team import configure, key_entry, key_of, outcome, post, records
from tests.harness import listen, until

PEM = serialization.Encoding.PEM


def issue(folder, name, alternative=None, issuer=None, days=1):
    """Writes NAME.pem, with the certificate and its key. Without an issuer it is an authority."""
    key, subject = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string(f"CN={name}")
    signer, signer_name = issuer or (key, subject)
    now = datetime.now(UTC)
    draft = (
        x509.CertificateBuilder(signer_name, subject, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - timedelta(days=2))
        .not_valid_after(now + timedelta(days=days))
        .add_extension(x509.BasicConstraints(ca=issuer is None, path_length=None), critical=True)
    )
    if alternative:
        draft = draft.add_extension(x509.SubjectAlternativeName([alternative]), critical=False)
    private = key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (folder / f"{name}.pem").write_bytes(draft.sign(signer, hashes.SHA256()).public_bytes(PEM) + private)
    return key, subject


@pytest.fixture(scope="module", autouse=True)
def certificates(folder):
    ours, nightly = issue(folder, "authority"), x509.DNSName("nightly.test")
    issue(folder, "server", x509.IPAddress(ip_address("127.0.0.1")), ours)
    issue(folder, "nightly", nightly, ours)
    issue(folder, "unlisted", None, ours)
    issue(folder, "expired", nightly, ours, days=-1)
    issue(folder, "forged", nightly, issue(folder, "another-authority"))


def serving(folder, api, name, **tls):
    (own := folder / name).mkdir()
    return configure(
        own,
        sources={"notes": api.source(own)},
        auth={"keys": [key_entry("desk")], "certificates": [{"name": "nightly", "subject": "nightly.test"}]},
        http={"tls": {"cert": "../server.pem", "client_ca": "../authority.pem", **tls}},
    )


@pytest.fixture(scope="module")
def config(folder, api):
    return serving(folder, api, "optional", require_client=False)


@pytest.fixture(scope="module")
def server(config):
    with listen(*config) as listening:
        yield listening


@pytest.fixture
def read(folder):
    def read_note(server, certificate=None, key=None):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.load_verify_locations(folder / "authority.pem")
        if certificate:
            context.load_cert_chain(folder / f"{certificate}.pem")
        return post(f"https://127.0.0.1:{server.port}", key, "notes_getNote", {"id": "1"}, tls=context)

    return read_note


def test_a_key_works_over_tls_and_plain_http_does_not(server, read):
    assert outcome(read(server, key=key_of("desk"))) == "ok"
    with pytest.raises(httpx.TransportError):
        post(server.url, key_of("desk"), "notes_getNote", {"id": "1"})


async def test_a_listed_certificate_is_a_caller_on_its_own_connection_only(server, read, config):
    assert outcome(read(server, "nightly")) == "ok"
    assert read(server).status_code == read(server, "unlisted").status_code == 401
    expected = {("nightly", "ok"), ("certificate:unlisted", "denied")}
    await until(lambda: expected <= {(record["caller"], record["verdict"]) for record in records(config)})


@pytest.mark.parametrize("certificate", ["expired", "forged"])
def test_a_certificate_that_does_not_verify_gets_no_connection(server, read, certificate):
    with pytest.raises((httpx.TransportError, ssl.SSLError)):
        read(server, certificate)


def test_a_key_is_not_enough_where_a_certificate_is_required(folder, api, read):
    with listen(*serving(folder, api, "required", require_client=True)) as server:
        with pytest.raises((httpx.TransportError, ssl.SSLError)):
            read(server, key=key_of("desk"))
        assert outcome(read(server, "unlisted", key_of("desk"))) == "ok"
