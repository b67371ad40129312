table item
select count(*) from (table item) t
select name from only item order by id
select name from public.item where public.item.id = 1
select a, b from item as t (a, b) order by a
select a from (values (1), (2)) v(a) order by a
select * from unnest(array[3, 4]) with ordinality as u(v, n)
select * from rows from (generate_series(1, 2), unnest(array['a'])) t(a, b)
select * from json_to_recordset('[{"a": 1}]') as t(a numeric(4, 1), b varchar(3))
select * from json_to_record('{"a": 1}') as (a int)
select x.label from item i, lateral (select label from tag where item_id = i.id) x order by 1
select n from item cross join lateral generate_series(1, id) n order by 1
select id from item where price is distinct from 1 and name is not distinct from name order by id
select extract(year from made), substring(name from 1 for 2), trim(both 'n' from name), position('a' in name) from item order by id
select overlay(name placing 'x' from 2), extract(epoch from (select max(made) from item)) from item order by id
select count(*) filter (where id > 1), percentile_cont(0.5) within group (order by price), mode() within group (order by id) from item
select name, grouping(name), count(*) from item group by grouping sets ((name), ()) order by 1, 2
select name, id from item group by cube (name, id) order by 1, 2
select item.id, item.name, count(*) from item join tag on item_id = item.id group by item.id order by 1
select i.*, count(*) from item i join tag on item_id = i.id group by 1 order by 1
select row_to_json(i), count(*) from item i join tag on item_id = i.id group by i.id order by i.id
select i.name, count(*) from item i join tag t on item_id = i.id group by (i.id, t.id) order by 1
select cidr '10.0.0.0/8' >> inet '10.0.0.1', int4range '[1,2)' @> 1, tsvector 'a' @@ tsquery 'a'
select distinct on (name) name, id from item order by name, id desc nulls last
select id from item order by id offset 1 rows fetch next 1 rows only
select id from item order by id fetch first (1) rows with ties
select id from item order by id using > limit all
select (array[1, 2, 3])[1:2], (array[1, 2, 3])[id:id], array(select id from item order by 1) from item order by id
select '{"a": [1]}'::jsonb #>> '{a,0}', '{"a": 1}'::jsonb ? 'a', '{"a": 1}'::jsonb @? '$.a', '[1]'::jsonb - 0
select name ~ '^n', name !~* 'X', name ^@ 'n', name similar to 'n%', name ilike any (array['N%']) from item order by id
select |/ 4.0, @ -1, 5 # 1, 2 ^ 2, ~ 1, 1 << 2, int4range(1, 3) -|- int4range(3, 4), point(0, 0) <-> point(3, 4)
select 1 operator(pg_catalog.+) 2, pg_catalog.lower('A'), "upper"('a')
select $$it's; :x$$, $a$ $$ $a$, E'a\'b\\', 'c\', U&'\0041', B'10', X'1F', N'a' /* a /* nested */ comment */
select date '2020-01-01' + interval '1 day', timestamp(0) with time zone '2020-01-01 00:00+00' at time zone 'UTC', interval '1' day
select '1'::character varying(3), '1'::double precision, '1'::numeric(3, 1), '{1}'::int[], '2020-01-01'::timestamp(0) without time zone
select (made, made) overlaps (date '2020-01-01', date '2030-01-01'), id between symmetric 2 and 1 from item order by id
select make_interval(days => 2), make_date(year := 2020, month := 1, day := 2), concat_ws(',', variadic array['a', 'b'])
select to_char(made, 'YYYY'), date_trunc('month', made)::date, age(made, made), format('%s', id), to_json(item) from item order by id
select (i).name, (row(1, 2)).f1, i.name collate "C" from item i order by id
select string_agg(name, ',' order by id), array_agg(distinct id), jsonb_object_agg(name, id), bool_and(id > 0) from item
select xmlelement(name a, xmlattributes(1 as b), 'c')::text, xmlserialize(content xmlparse(content '<a/>') as text)
select * from xmltable('/a' passing ('<a><b>1</b></a>'::xml) columns b int path 'b')
select to_tsvector('english', name) @@ plainto_tsquery('english', 'nail'), regexp_replace(name, 'a', 'b', 'g') from item order by id
with a as materialized (select 1 as n), b as not materialized (select 2) select * from a, b
select count(*) from item tablesample system (100) repeatable (1)
select 1 as from, 2 as select, 3 as table, 4 as into, 5 as update
select id isnull, id notnull, (id > 1) is not true, null::boolean is unknown from item order by id
select sum(id) over (order by id groups between 1 preceding and 1 following exclude current row) from item order by id
select id = all (select id from item), id = some (array[1]) from item order by id
(select id from item order by id limit 1) union all (select 5) order by 1
select * from ((select 1) union (select 2)) t order by 1
select count(*) from item full join tag on tag.item_id = item.id
select current_date is null, current_timestamp(0) is null, random() < 2, gen_random_uuid() is null, width_bucket(1, 0, 2, 2)
select 'a' is normalized, normalize('a', nfc)
select count(*) from (item join tag on item_id = item.id) as j
