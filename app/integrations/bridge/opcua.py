"""A read-only OPC UA server, with an object for each channel."""

import logging
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import cast

from asyncua import ua
from asyncua.common.node import Node
from asyncua.crypto import uacrypto
from asyncua.crypto.validator import CertificateValidator
from asyncua.server.server import Server
from asyncua.server.user_managers import CertificateUserManager, UserManager
from asyncua.ua.object_ids import ObjectIds
from asyncua.ua.status_codes import StatusCodes
from cryptography import x509

from app.errors import InvalidInputError
from app.integrations.bridge.board import Board, Quality, Shown
from app.integrations.bridge.config import Channel, OpcUa, cannot_listen

NAMESPACE_URI, NAMESPACE = "urn:overtone:results", 2
STATUSES = {
    Quality.GOOD: StatusCodes.Good,
    Quality.UNCERTAIN: StatusCodes.UncertainSensorNotAccurate,
    Quality.MISCONFIGURED: StatusCodes.BadConfigurationError,
    Quality.REJECTED: StatusCodes.BadSensorFailure,
    Quality.STALE: StatusCodes.BadTimeout,
    Quality.NO_SERVICE: StatusCodes.BadNoCommunication,
    Quality.NO_RESULT: StatusCodes.BadWaitingForInitialData,
}
ENCRYPTED = [
    ua.SecurityPolicyType.Basic256Sha256_SignAndEncrypt,
    ua.SecurityPolicyType.Aes128Sha256RsaOaep_SignAndEncrypt,
    ua.SecurityPolicyType.Aes256Sha256RsaPss_SignAndEncrypt,
]
DOUBLE, STRING = ua.VariantType.Double, ua.VariantType.String

log = logging.getLogger(__name__)


async def serve_opcua(config: OpcUa, board: Board) -> None:
    server = await _make_server(config)
    root = await server.nodes.objects.add_object(_id("Overtone"), _browse_name("Overtone"))
    await _add_variable(root, "Heartbeat", "Heartbeat", ua.VariantType.UInt16)
    await _add_variable(root, "ServiceConnected", "ServiceConnected", ua.VariantType.Boolean)
    for channel in board.channels:
        await _add_channel(root, channel, board.show(channel))
    try:
        await server.start()
    except OSError as error:
        raise cannot_listen("OPC UA", config.host, config.port) from error
    log.info("OPC UA is served at %s.", server.endpoint.geturl())
    try:
        await _keep_current(server, board)
    finally:
        await server.stop()


async def _make_server(config: OpcUa) -> Server:
    users = CertificateUserManager() if config.clients else None
    server = Server(user_manager=cast(UserManager | None, users))
    server.set_server_name("Overtone")
    await server.init()
    host = f"[{config.host}]" if ":" in config.host else config.host
    server.set_endpoint(f"opc.tcp://{host}:{config.port}/overtone")
    # Without a user name, nobody becomes the library's administrator, who may write any node.
    server.set_identity_tokens([ua.AnonymousIdentityToken])
    server.allow_remote_admin(False)
    uri = "urn:overtone:bridge"
    if users and config.clients and config.certificate and config.private_key:
        uri = await _secure(server, users, config.certificate, config.private_key, config.clients)
    else:
        server.set_security_policy([ua.SecurityPolicyType.NoSecurity])
    await server.set_application_uri(uri)
    await server.register_namespace(NAMESPACE_URI)
    return server


async def _secure(
    server: Server, users: CertificateUserManager, certificate: Path, key: Path, clients: Path
) -> str:
    """Returns the application's URI, which must be the one in its certificate."""
    path = certificate
    try:
        await server.load_certificate(path, _format(path))
        loaded = await uacrypto.load_certificate(path, _format(path))
        names = loaded.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
        uri: str = names.get_values_for_type(x509.UniformResourceIdentifier)[0]
        await server.load_private_key(path := key, format=_format(key))
        for path in sorted(clients.iterdir()):
            await users.add_user(path, path.name, _format(path))
    except (ValueError, TypeError, IndexError, x509.ExtensionNotFound) as error:
        raise InvalidInputError(
            "{file} cannot be used for OPC UA.",
            "Certificates are PEM or DER, and the bridge's own names a URI. A key has no password.",
            code="bad_opcua_certificate",
            file=path,
        ) from error
    server.set_security_policy(ENCRYPTED)
    server.set_certificate_validator(CertificateValidator())
    return uri


def _format(path: Path) -> str:
    return "pem" if b"-----BEGIN" in path.read_bytes() else "der"


async def _add_channel(root: Node, channel: Channel, shown: Shown) -> None:
    parent = await root.add_object(_id(f"{channel.name}/"), _browse_name(channel.name))
    for name, kind, unit, _, _ in _variables(channel, shown):
        node = await _add_variable(parent, f"{channel.name}/{name}", name, kind)
        if unit is not None:
            # A unit id of -1 says that the unit has only its text.
            units = ua.EUInformation(UnitId=-1, DisplayName=ua.LocalizedText(unit))
            own_id = _id(f"{channel.name}/{name}/EngineeringUnits")
            await node.add_property(
                own_id,
                ua.QualifiedName("EngineeringUnits"),
                units,
                datatype=ObjectIds.EUInformation,
            )


async def _add_variable(parent: Node, path: str, name: str, kind: ua.VariantType) -> Node:
    empty = ua.Variant(ua.get_default_value(kind), kind)
    node = await parent.add_variable(_id(path), _browse_name(name), empty)
    await node.write_value(_data(None, kind, Quality.NO_RESULT, None))
    return node


def _variables(
    channel: Channel, shown: Shown
) -> Iterator[tuple[str, ua.VariantType, str | None, object, Quality]]:
    """Each one's name, type, unit, value and quality."""
    for target, expected in channel.targets.items():
        cells, quality = shown.figures[target].cells, shown.figures[target].quality
        if isinstance(expected, str):
            for suffix, value in [("", cells.value), (".Low", cells.low), (".High", cells.high)]:
                yield f"{target}{suffix}", DOUBLE, expected, value, quality
        else:
            yield target, STRING, None, cells.value or "", quality
    live = shown.live
    about = {
        "Verdict": shown.verdict,
        "Lot": live and live.lot,
        "Product": live and live.product,
        "SampleId": live and live.result.sample_id,
        "RecordId": live and live.result.id,
    }
    for name, text in about.items():
        yield f"Result.{name}", STRING, None, text or "", shown.quality


async def _keep_current(server: Server, board: Board) -> None:
    async def write(path: str, data: ua.DataValue) -> None:
        await server.write_attribute_value(_id(path), data)

    async for changes in board.changes():
        for channel, shown in changes:
            measured_at = shown.live.measured_at if shown.live else None
            for name, kind, _, value, quality in _variables(channel, shown):
                await write(f"{channel.name}/{name}", _data(value, kind, quality, measured_at))
        await write("Heartbeat", _data(board.heartbeat, ua.VariantType.UInt16))
        await write("ServiceConnected", _data(board.has_service, ua.VariantType.Boolean))


def _data(
    value: object, kind: ua.VariantType, quality: Quality = Quality.GOOD, at: datetime | None = None
) -> ua.DataValue:
    """A value that has gone bad carries the time at which it did."""
    now = datetime.now(UTC)
    return ua.DataValue(
        Value=ua.Variant(value, kind) if quality.has_value else ua.Variant(),
        StatusCode=ua.StatusCode(ua.UInt32(STATUSES[quality])),
        SourceTimestamp=cast(ua.DateTime, at if at and quality.has_value else now),
        ServerTimestamp=cast(ua.DateTime, now),
    )


def _id(path: str) -> ua.NodeId:
    return ua.NodeId(ua.String(path), ua.Int16(NAMESPACE))


def _browse_name(name: str) -> ua.QualifiedName:
    return ua.QualifiedName(name, NAMESPACE)
