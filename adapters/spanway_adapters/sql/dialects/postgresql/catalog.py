"""PostgreSQL's catalog."""

from collections.abc import Mapping
from dataclasses import replace
from typing import ClassVar

from spanway_adapters.sql.dialects.base import Connection, Power
from spanway_adapters.sql.dialects.queried import QueriedCatalog, Queries, fetch
from spanway_adapters.sql.guard.vocabulary import LOOKUP_TYPES
from spanway_adapters.sql.schema import Name, Relation, Schema, ValueKind

_OWN_SCHEMA = "n.nspname !~ '^pg_' and n.nspname <> 'information_schema'"
_RELATIONS = "pg_catalog.pg_class c join pg_catalog.pg_namespace n on n.oid = c.relnamespace"
_READABLE = f"""
    c.relkind in ('r', 'p', 'v', 'm', 'f') and {_OWN_SCHEMA} and has_schema_privilege(n.oid, 'usage')
    and (has_any_column_privilege(c.oid, 'select, insert, update') or has_table_privilege(c.oid, 'delete'))
"""
_KIND = """
    case when c.relispartition then 'partition' when c.relkind = 'v' then 'view'
        when c.relkind = 'm' then 'materialized view' when c.relkind = 'f' then 'foreign table' else 'table' end
"""
_DEFINITION = "case when c.relkind in ('v', 'm') then pg_get_viewdef(c.oid) end"
_THE_RELATION = f"(select c.oid from {_RELATIONS} where n.nspname = :schema and c.relname = :name)"

# Objects numbered below 16384 came with the server.
_LASTING = "oid >= 16384 and relpersistence <> 't'"
# A row's xmin changes with each DDL statement that touches it, and not with VACUUM or ANALYZE.
_VERSIONS = " union all ".join(
    f"select count(*), sum(xmin::text::bigint) from pg_catalog.{table} where {condition}"
    for table, condition in {
        "pg_class": _LASTING,
        "pg_attribute": f"attrelid in (select oid from pg_catalog.pg_class where {_LASTING})",
        "pg_description": "objoid >= 16384",
        "pg_namespace": "nspname !~ '^pg_'",
        "pg_inherits": "true",
        "pg_type": "oid >= 16384 and typrelid = 0 and typelem = 0",
        **dict.fromkeys(("pg_constraint", "pg_enum", "pg_operator", "pg_proc", "pg_rewrite"), "oid >= 16384"),
        "pg_trigger": "not tgisinternal or tgenabled <> 'O'",
    }.items()
)
# A role that the account joins can bring more columns into view.
_MEMBERSHIPS = "select count(*), sum(oid::bigint) from pg_catalog.pg_roles where pg_has_role(oid, 'usage')"

# A type is closed if a cast to it could tell of a table: as its row type, by looking a name up, or by a function.
_TYPES = f"""
    with recursive part (whole, part) as (
        select oid, unnest(array[typbasetype, typelem]) from pg_catalog.pg_type
        union all select rngtypid, rngsubtype from pg_catalog.pg_range
        union all select c.reltype, a.atttypid from pg_catalog.pg_class c
            join pg_catalog.pg_attribute a on a.attrelid = c.oid where c.relkind = 'c'
    ), closed (oid) as (
        select reltype from pg_catalog.pg_class where relkind <> 'c' and reltype <> 0
        union select oid from pg_catalog.pg_type where typname = any ('{{{",".join(sorted(LOOKUP_TYPES))}}}')
        union select k.contypid from pg_catalog.pg_constraint k join pg_catalog.pg_depend d
            on d.classid = k.tableoid and d.objid = k.oid and d.refclassid = 'pg_catalog.pg_proc'::regclass
            where k.contypid <> 0
        union select whole from part join closed on closed.oid = part.part
    )
    select unnest(array[n.nspname || '.' || t.typname, case when pg_type_is_visible(t.oid) then t.typname end]),
        closed.oid is null
    from pg_catalog.pg_type t join pg_catalog.pg_namespace n on n.oid = t.typnamespace
        left join closed on closed.oid = t.oid
    where closed.oid is null or t.typtype = 'd'
"""

_POWERS = f"""
    select
        (select rolsuper from pg_catalog.pg_roles where rolname = current_user),
        (select string_agg(rolname, ', ') from pg_catalog.pg_roles where pg_has_role(oid, 'usage') and rolname in
            ('pg_read_server_files', 'pg_write_server_files', 'pg_execute_server_program', 'pg_signal_backend')),
        (select count(*) from {_RELATIONS} where c.relkind in ('r', 'p', 'f') and not c.relispartition and {_OWN_SCHEMA}
            and (has_any_column_privilege(c.oid, 'insert, update') or has_table_privilege(c.oid, 'delete, truncate')))
"""
# The three lowest bits of tgtype stand for FOR EACH ROW, BEFORE and INSERT.
_DIVERTING = f"""
    select n.nspname, c.relname from {_RELATIONS}
    where c.oid in (select ev_class from pg_catalog.pg_rewrite where ev_type = '3' and is_instead)
        or c.relkind = 'r' and c.oid in (select inhparent from pg_catalog.pg_inherits)
            and c.oid in (select tgrelid from pg_catalog.pg_trigger where tgtype & 7 = 7)
        or c.oid in (select tgrelid from pg_catalog.pg_trigger t join pg_catalog.pg_proc p on p.oid = t.tgfoid
            where tgtype & 7 = 7 and prosrc ~* 'return\\s+null' and prosrc ~* 'insert\\s+into|execute|perform')
"""
_UNENFORCED = f"""
    select n.nspname, c.relname from {_RELATIONS} where c.oid in (
        select unnest(array[conrelid, pg_partition_root(conrelid)::oid]) from pg_catalog.pg_constraint
        where contype = 'f' and (not convalidated or current_setting('session_replication_role') = 'replica'
            or oid in (select tgconstraint from pg_catalog.pg_trigger where tgenabled in ('D', 'R'))))
"""
_SECURED = f"select n.nspname, c.relname from {_RELATIONS} where c.relrowsecurity"
# An index on the whole row names none of its columns.
_INDEX_TEXT = "case when strpos(pg_get_indexdef(i.indexrelid), '.*') = 0 then pg_get_indexdef(i.indexrelid) end"


class PostgresCatalog(QueriedCatalog):
    kinds: ClassVar[Mapping[ValueKind, str]] = {
        "integer": "int2 int4 int8",
        "decimal": "numeric",
        "float": "float4 float8",
        "boolean": "bool",
        "text": "text varchar bpchar name citext",
        "enum": "enum",
        "uuid": "uuid",
        "binary": "bytea",
        "date": "date",
        "time": "time timetz",
        "timestamp": "timestamp timestamptz",
        "interval": "interval",
        "json": "json jsonb",
        "array": "array",
    }
    queries = Queries(
        session="""
            select current_database(), split_part(current_setting('server_version'), ' ', 1), true, path.name
            from (select) one left join unnest(current_schemas(false)) with ordinality path (name, place) on true
            order by path.place
        """,
        settings="""
            select 'search_path', current_schemas(false)::text
            union all select name, current_setting(name)
            from unnest(array['TimeZone', 'DateStyle', 'IntervalStyle', 'transform_null_equals']) name
        """,
        relations=f"""
            select n.nspname, c.relname, {_KIND}, d.description, {_DEFINITION}, true
            from {_RELATIONS} left join pg_catalog.pg_description d
                on d.objoid = c.oid and d.classoid = c.tableoid and d.objsubid = 0
            where {_READABLE}
        """,
        unreadable=f"""
            select n.nspname, c.relname, {_KIND}, null, {_DEFINITION}, true from {_RELATIONS}
            where c.relkind in ('r', 'p', 'v', 'm', 'f') and {_OWN_SCHEMA} and not ({_READABLE}) and c.oid in (
                select unnest(array[inhrelid, inhparent]) from pg_catalog.pg_inherits
                union select refobjid from pg_catalog.pg_depend
                    where classid = 'pg_catalog.pg_rewrite'::regclass and deptype = 'n'
                union select unnest(array[conrelid, confrelid]) from pg_catalog.pg_constraint where contype = 'f')
        """,
        parents=f"""
            select n.nspname, c.relname, pn.nspname, p.relname
            from {_RELATIONS} join pg_catalog.pg_inherits i on i.inhrelid = c.oid
                join pg_catalog.pg_class p on p.oid = i.inhparent
                join pg_catalog.pg_namespace pn on pn.oid = p.relnamespace
            where c.relkind in ('r', 'p', 'f') order by i.inhseqno
        """,
        # A table without a grant is still read through its parent, and may compute a column that it inherits.
        columns=f"""
            select n.nspname, c.relname, a.attname,
                format_type(a.atttypid, a.atttypmod) || coalesce((
                    select ' collate ' || quote_ident(collname) from pg_catalog.pg_collation
                    where oid = a.attcollation and collname <> 'default'), ''),
                case b.typcategory when 'A' then 'array' when 'E' then 'enum' else b.typname end, not a.attnotnull,
                case when a.attidentity <> '' then 'identity'
                    else coalesce(pg_get_expr(e.adbin, e.adrelid), pg_get_expr(t.typdefaultbin, 0)) end,
                a.attgenerated <> '', d.description,
                case when b.typcategory in ('A', 'E') then array(
                    select enumlabel::text from pg_catalog.pg_enum
                    where enumtypid in (b.oid, b.typelem) order by enumsortorder) end
            from {_RELATIONS}
                join pg_catalog.pg_attribute a on a.attrelid = c.oid and a.attnum > 0 and not a.attisdropped
                join pg_catalog.pg_type t on t.oid = a.atttypid
                join pg_catalog.pg_type b on b.oid = coalesce(nullif(t.typbasetype, 0), t.oid)
                left join pg_catalog.pg_attrdef e on e.adrelid = c.oid and e.adnum = a.attnum
                left join pg_catalog.pg_description d
                    on d.objoid = c.oid and d.classoid = c.tableoid and d.objsubid = a.attnum
            where case when {_READABLE} then has_column_privilege(c.oid, a.attnum, 'select, insert, update')
                else a.attinhcount > 0 end
            order by c.oid, a.attnum
        """,
        keys=f"""
            select n.nspname, c.relname, k.conname,
                (select attname from pg_catalog.pg_attribute where attrelid = c.oid and attnum = part.own),
                tn.nspname, t.relname,
                (select attname from pg_catalog.pg_attribute where attrelid = t.oid and attnum = part.target),
                case when k.confdeltype in ('c', 'n', 'd') then 'delete'
                    when k.confupdtype in ('c', 'n', 'd') then 'update' end
            from {_RELATIONS}
                join pg_catalog.pg_constraint k on k.conrelid = c.oid and k.contype in ('p', 'f')
                cross join unnest(k.conkey, k.confkey) with ordinality part (own, target, place)
                left join pg_catalog.pg_class t on t.oid = k.confrelid
                left join pg_catalog.pg_namespace tn on tn.oid = t.relnamespace
            where {_OWN_SCHEMA} and (k.conparentid = 0 or t.relispartition is not true) and (k.contype = 'f'
                or true = all (select has_column_privilege(c.oid, own, 'select') from unnest(k.conkey) own))
            order by c.oid, k.conname, part.place
        """,
        # A whole index on one column is read only for a statement that uses that column.
        index_texts=f"""
            select n.nspname, c.relname, i.indexrelid::regclass::text, {_INDEX_TEXT}
            from {_RELATIONS} join pg_catalog.pg_index i on i.indrelid = c.oid
            where {_OWN_SCHEMA} and (i.indnatts > 1 or i.indisclustered or i.indpred is not null)
            union all
            select n.nspname, c.relname, '', pg_get_partkeydef(c.oid) from {_RELATIONS} where c.relkind = 'p'
        """,
        unique_texts=f"""
            select n.nspname, c.relname, substring({_INDEX_TEXT} from ' USING .*')
            from {_RELATIONS} join pg_catalog.pg_index i on i.indrelid = c.oid
            where {_OWN_SCHEMA} and (i.indisunique or i.indisexclusion) and not i.indisprimary
        """,
        triggers=f"""
            select n.nspname, c.relname, null from {_RELATIONS}
                where c.oid in (select tgrelid from pg_catalog.pg_trigger where not tgisinternal)
            union all select n.nspname, c.relname, pg_get_ruledef(r.oid)
                from {_RELATIONS} join pg_catalog.pg_rewrite r on r.ev_class = c.oid where r.ev_type <> '1'
            union all select null, null, case when prosrc = '' then pg_get_functiondef(oid) else prosrc end
                from pg_catalog.pg_proc where oid >= 16384 and prokind <> 'a' and (prosrc = '' or prosrc ~* 'into')
        """,
        types=_TYPES,
        fingerprint=f"{_VERSIONS} union all {_MEMBERSHIPS}",
        indexes=f"""
            select c.relname, i.indisunique, pg_get_indexdef(i.indexrelid, place, true)
            from pg_catalog.pg_index i join pg_catalog.pg_class c on c.oid = i.indexrelid
                cross join generate_series(1, i.indnkeyatts) place
            where i.indrelid = {_THE_RELATION} and not i.indisprimary order by c.relname, place
        """,
        estimate=f"""
            select sum(reltuples::bigint) from pg_catalog.pg_class where reltuples > 0 and relkind <> 'p'
                and (oid = {_THE_RELATION} or oid in (select relid from pg_partition_tree({_THE_RELATION})))
        """,
    )

    async def schema(self, connection: Connection) -> Schema:
        schema = await super().schema(connection)
        diverting, secured, unenforced = [
            set(map(tuple, await fetch(connection, sql))) for sql in (_DIVERTING, _SECURED, _UNENFORCED)
        ]

        def marked(relations: Mapping[Name, Relation]) -> Mapping[Name, Relation]:
            changed = dict(relations)
            for key in relations.keys() & (diverting | secured):
                changed[key] = replace(changed[key], diverts_inserts=key in diverting, has_policies=key in secured)
            for key in relations.keys() & unenforced:
                keys = tuple(replace(each, partial=True) for each in changed[key].foreign_keys)
                changed[key] = replace(changed[key], foreign_keys=keys)
            return changed

        return replace(schema, relations=marked(schema.relations), unreadable=marked(schema.unreadable))

    async def powers(self, connection: Connection) -> Mapping[Power, str]:
        [[superuser, roles, writable]] = await fetch(connection, _POWERS)
        found: dict[Power, str] = {}
        if superuser or roles:
            found["administer"] = "do anything, as a superuser" if superuser else f"act as {roles}"
        if writable and not superuser:
            found["write"] = f"write to {writable} of the tables"
        return found
