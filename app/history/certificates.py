"""Certificates, numbered in one series and stored as they were issued."""

from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, fields
from datetime import datetime

from sqlalchemy import Connection, func, select

from app.errors import NotFoundError
from app.history.tables.release import certificate_pages, certificates
from app.models.targets import Verdict
from app.text.names import name_key


@dataclass(frozen=True)
class Certificate:
    """`evidence` is a digest of all that it states. It is superseded once that has changed."""

    number: int
    task: str
    lot: str
    verdict: Verdict | None
    evidence: str
    issued_at: datetime
    issued_by: str
    superseded: bool = False


CERTIFICATES = select(*(certificates.c[field.name] for field in fields(Certificate)))


def next_number(connection: Connection) -> int:
    """Call this under the samples lock, so that the series has no gap and no number twice."""
    return (connection.scalar(select(func.max(certificates.c.number))) or 0) + 1


def add_certificate(connection: Connection, issued: Certificate, pages: Mapping[str, str]) -> None:
    """`pages` are by language."""
    connection.execute(certificates.insert().values(**asdict(issued), lot_key=name_key(issued.lot)))
    rows = [{"number": issued.number, "language": key, "html": html} for key, html in pages.items()]
    connection.execute(certificate_pages.insert(), rows)


def supersede(connection: Connection, numbers: Collection[int]) -> None:
    marking = certificates.update().values(superseded=True)
    connection.execute(marking.where(certificates.c.number.in_(numbers)))


def lot_certificates(connection: Connection, task: str, lot: str) -> list[Certificate]:
    """Newest first."""
    query = CERTIFICATES.filter_by(task=task, lot_key=name_key(lot))
    return [
        Certificate(*row)
        for row in connection.execute(query.order_by(certificates.c.number.desc()))
    ]


def get_certificate(connection: Connection, number: int) -> Certificate:
    if row := connection.execute(CERTIFICATES.filter_by(number=number)).first():
        return Certificate(*row)
    raise NotFoundError(
        "There is no certificate {number}.", code="no_certificate", field="number", number=number
    )


def certificate_page(connection: Connection, number: int, language: str) -> str:
    query = select(certificate_pages.c.html).filter_by(number=number, language=language)
    return str(connection.execute(query).scalar_one())
