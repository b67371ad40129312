select `name`, "it's", 'a\'b', x'41', _utf8mb4'a', n'a', b'1', 0x41, 'a' 'b' from `item` order by id # drop; it
select 1 from dual
select id as 1st, id 'two', id as 'three' from item order by id limit 1, 1
select name from item use index (primary) where id = 1
select i.name from item as i force index for join (primary) straight_join tag t ignore index for order by (primary) on t.item_id = i.id order by t.id
select straight_join sql_no_cache distinct name from item order by 1
select id div 2, id mod 2, id <=> null, id xor 1, !id, id && 1, id ^ 1, name regexp '^n', name not rlike 'x' from item order by id
select name sounds like 'nail', binary name, name collate utf8mb4_bin from item order by id
select insert(name, 1, 1, 'x'), truncate(price, 1), if(id > 1, 1, 0), left(name, 1), char(65 using utf8mb4) from item order by id
select convert(id, char), convert(name using utf8mb4), cast(id as unsigned), cast(name as char character set utf8mb4) from item order by id
select made + interval 1 month, made - interval (id + 1) day, date_add(made, interval '1:1' hour_minute), timestampdiff(day, made, made) from item order by id
select date_format(made, '%Y'), extract(year_month from made), yearweek(made), get_format(date, 'EUR'), interval(1, 0, 2) from item order by id
select group_concat(distinct name order by name desc separator '; '), count(distinct id, name), std(id) from item
select name, sum(price) from item group by name with rollup
select trim(leading 'n' from name), substring(name from 2), mid(name, 1, 1), position('a' in name), field(id, 1, 2) from item order by id
select json_unquote(json_extract('{"a": "b"}', '$.a')), json_value('{"a": 1}', '$.a')
select t.a from json_table('[{"a": 1}]', '$[*]' columns (a decimal(3, 1) path '$.a', nested path '$.b[*]' columns (b int path '$'))) t
select st_astext(point(1, 2)), sha2(name, 256), inet_aton('1.1.1.1') from item order by id
(select id from item order by id limit 1) union all (select 5) order by 1
select count(*) from item left join (tag a, tag b) on a.item_id = item.id
select item.id, item.name, count(*) from item join tag on item_id = item.id group by item.id order by 1
select count(*) from item join tag
