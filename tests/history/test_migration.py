from contextlib import closing
from datetime import UTC, datetime, timedelta

import numpy as np
from alembic import command
from alembic.config import Config
from sqlalchemy import MetaData, Table, func, select

from app.history.database import connect
from app.history.ids import new_ids
from app.history.lots import changed_lots
from app.history.records import RecordFilter, get_record, list_records
from app.history.samples import lot_samples
from app.history.schema import MIGRATIONS, migrate
from app.history.tables.records import axes, contexts
from app.history.writing import write_entries
from tests.support.entries import entry

START = datetime(2026, 3, 2, 8, tzinfo=UTC)
AXIS = np.array([900.0, 1000.0])


def released_row(minute, sample_id, lot):
    now, (record_id,) = new_ids(1)
    return {
        **{"id": record_id, "received_at": now, "task": "corn", "version": 1, "sha256": "0" * 64},
        **{"trained_on": "measured", "caller": "test", "source": "json", "status": "ok"},
        **{"sample_id": sample_id, "lot": lot, "instrument_id": "一号线 Ａ", "result": "{}"},
        "measured_at": START + timedelta(minutes=minute),
        **{"value_size": 8, "spectrum": np.array([0.1, minute]).tobytes(), "axis": AXIS.tobytes()},
    }


def test_a_released_history_gains_samples_and_lots_that_new_scans_join(empty_database_url):
    scans = [(40, "s", "CASE1"), (0, "S", "case1 "), (30, "S ", "CASE1"), (5, "S", None)]
    rows = [released_row(*scan) for scan in scans]
    with closing(connect(empty_database_url)) as database:
        with database.migrating() as connection:
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", str(MIGRATIONS))
            command.upgrade(config, "0004")
            table = Table("predictions", MetaData(), autoload_with=connection)
            connection.execute(table.insert(), rows)
        migrate(database)
        names = {"sample_id": "S", "lot": "Case1", "instrument_id": "一号线 a"}
        new = entry(**names, axis=AXIS, measured_at=START + timedelta(minutes=50))
        write_entries(database, [new])

        ids = [*(row["id"] for row in rows), new.reply.decode()]
        with database.read() as connection:
            samples = lot_samples(connection, "corn", "case1")
            grouped = [[ids.index(scan.id) for scan in sample.scans] for sample in samples]
            assert grouped == [[1, 2], [0, 4]]
            assert len(changed_lots(connection, "corn")) == 1
            wanted = RecordFilter(instrument_id="一号线 A", since=rows[1]["received_at"])
            assert [r.id for r in list_records(connection, wanted, limit=9).items] == ids[:0:-1]
            spectrum = get_record(connection, ids[0]).spectrum
            assert (spectrum.values.tolist(), spectrum.axis.tolist()) == ([0.1, 40], AXIS.tolist())
            assert spectrum.measured_at == rows[0]["measured_at"]
            for table in (axes, contexts):
                assert connection.scalar(select(func.count()).select_from(table)) == 1
