"""Fixed statistics for SQLite's query planner, so that a small store and a large one use the same indexes.

With none, it assumes that `entity = ?` matches ten rows, and scans a whole entity rather than look up a list of ids.
See "Fixed results of ANALYZE" in https://sqlite.org/lang_analyze.html.
"""

from itertools import accumulate

from sqlalchemy import Connection

ASSUMED_ROW_COUNT = 100_000
ROWS_PER_VALUE = {
    "entity": ASSUMED_ROW_COUNT,
    "kind": 20_000,
    "topic": 20_000,
    "status": 5_000,
    "dream": 500,
    "session_id": 30,
    "id": 1,
}
DEFAULT_ROWS_PER_VALUE = 2


def write_statistics(connection: Connection) -> None:
    execute = connection.exec_driver_sql
    execute("ANALYZE sqlite_master")  # creates sqlite_stat1
    execute("DELETE FROM sqlite_stat1")
    for index_name, table_name in execute("SELECT name, tbl_name FROM sqlite_master WHERE type = 'index'").all():
        columns = execute("SELECT name FROM pragma_index_info(?) ORDER BY seqno", (index_name,)).scalars()
        rows_per_column = (ROWS_PER_VALUE.get(column, DEFAULT_ROWS_PER_VALUE) for column in columns)
        row_counts = " ".join(map(str, accumulate(rows_per_column, min, initial=ASSUMED_ROW_COUNT)))
        execute("INSERT INTO sqlite_stat1 VALUES (?, ?, ?)", (table_name, index_name, row_counts))
    execute("ANALYZE sqlite_master")  # loads sqlite_stat1 into the planner
