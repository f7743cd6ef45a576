import os
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import psycopg
import pytest

from app.history.records import RecordFilter, list_records
from app.history.samples import lot_samples
from app.history.schema import open_database
from app.history.writing import IdempotencyKey, write_entry
from tests.support.entries import entry
from tests.support.fixtures import need
from tests.support.postgres import free_port

MEASURED = datetime(2026, 3, 2, 8, tzinfo=UTC)


@pytest.fixture
def odd_url(postgres):
    """A database whose defaults all differ from what Overtone needs."""
    url = postgres.new_database()
    with psycopg.connect(url, autocommit=True) as connection:
        for setting in (
            "DateStyle='SQL, DMY'",
            "TimeZone='Asia/Shanghai'",
            "synchronous_commit=off",
        ):
            connection.execute(f"ALTER DATABASE {url.rpartition('/')[2]} SET {setting}")
    return url


@pytest.fixture
def pooled_url(postgres, odd_url):
    """The same, through PgBouncer in transaction mode, with two connections for all clients."""
    program = need(shutil.which("pgbouncer") or shutil.which("/usr/sbin/pgbouncer"), "PgBouncer")
    port = free_port()
    settings = postgres.folder / f"pgbouncer-{port}.ini"
    settings.write_text(
        f"[databases]\n* = host=127.0.0.1 port={postgres.port} user=overtone\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
        "auth_type = any\npool_mode = transaction\ndefault_pool_size = 2\n"
    )
    user = "postgres" if os.geteuid() == 0 else None
    with subprocess.Popen([program, "-q", settings], user=user, cwd="/") as process:
        url = odd_url.replace(f":{postgres.port}/", f":{port}/")
        try:
            wait_until_up(url)
            yield url
        finally:
            process.kill()


def wait_until_up(url):
    for _ in range(200):
        try:
            return psycopg.connect(url).close()
        except psycopg.OperationalError:
            time.sleep(0.05)
    raise TimeoutError("PgBouncer did not start")


@pytest.mark.parametrize("place", ["odd_url", "pooled_url"])
def test_history_does_not_rest_on_the_servers_defaults_or_on_a_session(request, place):
    with open_database(request.getfixturevalue(place)) as database:

        def measure(number):
            key = IdempotencyKey("test", str(number), "")
            write_entry(database, entry(claim=key, sample_id="S", lot="L", measured_at=MEASURED))
            with database.read() as connection:
                (record,) = list_records(connection, RecordFilter(lot="L"), limit=1).items
                durable = connection.exec_driver_sql("SHOW synchronous_commit").scalar()
            return record.measured_at, durable

        with ThreadPoolExecutor(4) as threads:
            assert set(threads.map(measure, range(80))) == {(MEASURED, "on")}
        with database.snapshot() as connection:
            assert [len(sample.scans) for sample in lot_samples(connection, "corn", "L")] == [80]
