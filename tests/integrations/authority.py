"""A plant's own certificate authority, and what it signs for loopback."""

import ssl
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec


def _certificate(name, key, signer, *extensions):
    def named(text):
        return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, text)])

    now = datetime.now(UTC)
    builder = x509.CertificateBuilder(
        named("Plant CA"),
        named(name),
        key.public_key(),
        x509.random_serial_number(),
        now - timedelta(days=1),
        now + timedelta(days=1),
    )
    identifiers = [
        x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
        x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()),
    ]
    for each in [*identifiers, *extensions]:
        builder = builder.add_extension(each, critical=isinstance(each, x509.BasicConstraints))
    return builder.sign(signer, hashes.SHA256())


class Authority:
    """Writes `pem` and `der`, its own certificate, and a server's `certificate` and `key`."""

    def __init__(self, folder):
        own, server = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
        signs = x509.KeyUsage(*[False] * 5, True, True, False, False)
        root = _certificate("Plant CA", own, own, x509.BasicConstraints(True, None), signs)
        loopback = x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))])
        pem, names = serialization.Encoding.PEM, ("ca.pem", "ca.cer", "server.pem", "server.key")
        self.pem, self.der, self.certificate, self.key = (folder / name for name in names)
        self.pem.write_bytes(root.public_bytes(pem))
        self.der.write_bytes(root.public_bytes(serialization.Encoding.DER))
        self.certificate.write_bytes(
            _certificate("server", server, own, loopback).public_bytes(pem)
        )
        self.key.write_bytes(
            server.private_bytes(
                pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
            )
        )

    def serving(self):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.certificate, self.key)
        return context
