"""Plain statements for the path of every paid call, where the ORM spends far longer than the database."""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from functools import cache
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import BooleanField, CharField, IntegerField, Model, TextField

PLAIN = (BooleanField, CharField, TextField, IntegerField)

Result = TypeVar("Result")
Row = TypeVar("Row", bound=Model)


def rows(statement: str, values: Sequence[Any] = ()) -> list[Any]:
    return executed(connections[DEFAULT_DB_ALIAS], statement, values, lambda cursor: cursor.fetchall())


def frequent_rows(statement: str, values: Sequence[Any]) -> list[Any]:
    """`rows` for a read of every call, whose best plan is the same for any values. PostgreSQL keeps it."""
    database: Any = connections[DEFAULT_DB_ALIAS]
    if database.vendor == "postgresql" and not _needs_djangos_cursor(database):
        return database.frequent_rows(statement, values)
    return executed(database, statement, values, lambda cursor: cursor.fetchall())


def change(statement: str, values: Sequence[Any]) -> int:
    """Run a statement, and return how many rows it changed."""
    return executed(connections[DEFAULT_DB_ALIAS], statement, values, lambda cursor: cursor.rowcount)


def executed(database: Any, statement: str, values: Sequence[Any], read: Callable[[Any], Result]) -> Result:
    """Django's cursor costs several times a small statement, so it serves only where it has work to do."""
    if database.connection is None or _needs_djangos_cursor(database):
        with database.cursor() as cursor:
            cursor.execute(statement, values)
            return read(cursor)
    with database.wrap_database_errors:
        return read(database.create_cursor().execute(statement, values))


def insert(row: Model) -> None:
    """Insert a new row as `save` does, without its signals."""
    statement, fields = _insertion(type(row))
    ((row.pk,),) = rows(statement, prepared(fields, vars(row)))
    row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS


def save(row: Model) -> None:
    """Write every column of a stored row as `save` does, without its signals."""
    fields = _insertion(type(row))[1]
    settings = ", ".join(f'"{field.column}" = %s' for field in fields)
    change(
        f"UPDATE {row._meta.db_table} SET {settings} WHERE id = %s", [*prepared(fields, vars(row)), row.pk]
    )


def find(table: type[Row], **equal: Any) -> list[Row]:
    """What `filter(**equal)` finds, in order of id. Only for the table's own columns, and never for None."""
    where, values = _equalities(table, equal, " AND ")
    return load(table, f"SELECT {{}} FROM {table._meta.db_table} WHERE {where} ORDER BY id", values)


def load(
    table: type[Row], statement: str, values: Sequence[Any] = (), only: tuple[str, ...] = ()
) -> list[Row]:
    """Rows of a table, from a statement that has `{}` for their columns."""
    database = connections[DEFAULT_DB_ALIAS]
    names, columns, converters = _reading(table, only)
    found = [list(row) for row in rows(statement.format(columns), values)]
    for row in found:
        for index, column, convert in converters:
            row[index] = convert(row[index], column, database)
    return [table.from_db(DEFAULT_DB_ALIAS, names, row) for row in found]


def exists(table: type[Model], **equal: Any) -> bool:
    where, values = _equalities(table, equal, " AND ")
    return bool(rows(f"SELECT 1 FROM {table._meta.db_table} WHERE {where} LIMIT 1", values))


def update(table: type[Model], equal: Mapping[str, Any], **changes: Any) -> int:
    """What `filter(**equal).update(**changes)` does."""
    (settings, new), (where, values) = _equalities(table, changes, ", "), _equalities(table, equal, " AND ")
    return change(f"UPDATE {table._meta.db_table} SET {settings} WHERE {where}", [*new, *values])


def prepared(fields: Sequence[Any], row: Mapping[str, Any]) -> list[Any]:
    """A row's values, converted as the database takes them."""
    database = connections[DEFAULT_DB_ALIAS]
    return [
        value
        if (value := row[field.attname]) is None
        or (type(value) in (str, int, bool) and isinstance(field, PLAIN))
        else field.get_db_prep_save(value, database)
        for field in fields
    ]


def moment(when: datetime) -> Any:
    return connections[DEFAULT_DB_ALIAS].ops.adapt_datetimefield_value(when)


def slots(count: int) -> str:
    return ", ".join(["%s"] * count)


@cache
def _insertion(table: type[Model]) -> tuple[str, list[Any]]:
    fields = [field for field in table._meta.concrete_fields if not field.primary_key]
    columns = ", ".join(f'"{field.column}"' for field in fields)
    statement = f"INSERT INTO {table._meta.db_table} ({columns}) VALUES ({slots(len(fields))}) RETURNING id"
    return statement, fields


def _needs_djangos_cursor(database: Any) -> bool:
    return bool(database.needs_rollback or database.execute_wrappers or database.force_debug_cursor)


def _equalities(table: type[Model], given: Mapping[str, Any], joint: str) -> tuple[str, list[Any]]:
    fields: list[Any] = [table._meta.get_field(name) for name in given]
    values = prepared(fields, dict(zip((field.attname for field in fields), given.values(), strict=True)))
    return joint.join(f'"{field.column}" = %s' for field in fields), values


@cache
def _reading(table: type[Model], only: tuple[str, ...]) -> tuple[list[str], str, list[Any]]:
    database = connections[DEFAULT_DB_ALIAS]
    fields = [field for field in table._meta.concrete_fields if not only or field.name in only]
    columns: list[Any] = [field.get_col(table._meta.db_table) for field in fields]
    converters = [
        (index, column, convert)
        for index, column in enumerate(columns)
        for convert in (*database.ops.get_db_converters(column), *column.get_db_converters(database))
    ]
    names = ", ".join(f'{table._meta.db_table}."{field.column}"' for field in fields)
    return [field.attname for field in fields], names, converters
