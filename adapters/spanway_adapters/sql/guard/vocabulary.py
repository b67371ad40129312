"""The words that may stand before a bracket: syntax, and the functions that come with each engine.

A function is *pure* when its result depends on its arguments alone, or on the clock or chance. One that *inspects*
changes nothing either, but reads the catalog or the session, so masks and row rules shut it out.
PostgreSQL and DuckDB list their own functions, so for them only the exceptions stand here.
"""

from spanway_adapters.sql.guard.grammars import words

TYPES = words("""
    bigint binary bit boolean char character date datetime dec decimal double float int integer interval national nchar
    numeric nvarchar precision real second smallint time timestamp varbinary varchar varying""")

# PostgreSQL looks a string up in its catalog to make it one of these.
LOOKUP_TYPES = words("regclass regnamespace regoper regoperator regproc regprocedure regrole regtype")

SYNTAX = TYPES | words("""
    against all and any array as asymmetric at bernoulli between both by case conflict cube default distinct div else
    escape except exclude exists filter first for from glob group groups having ilike in index intersect is join key
    lateral leading like limit match materialized mod next not of offset on operator or over overlaps partition passing
    pivot placing range regexp rename repeatable reservoir returning rlike rollup row rows sample select set sets some
    symmetric system tablesample then to trailing union unpivot using value values variadic when where xor zone nulls
    straight_join distinctrow sql_no_cache sql_calc_found_rows content document percent""")

STANDARD = words("""
    abs acos asin atan atan2 avg cast ceil ceiling char_length character_length coalesce concat corr cos count covar_pop
    covar_samp cume_dist current_date current_time current_timestamp day dense_rank exp extract first_value floor
    greatest grouping lag last_value lead least left length listagg ln localtime localtimestamp log log10 lower lpad
    ltrim max min month nth_value ntile nullif octet_length overlay percent_rank percentile_cont percentile_disc
    position power rank replace right round row_number rpad rtrim sign sin sqrt stddev_pop stddev_samp substr substring
    sum tan trim upper var_pop var_samp year""")

# What the grammar knows and pg_proc does not, then the stable and volatile functions that are pure.
POSTGRESQL_PURE = STANDARD | words("""
    columns json json_array json_arrayagg json_exists json_object json_objectagg json_query json_scalar json_serialize
    json_table json_value normalize treat xmlattributes xmlconcat xmlelement xmlexists xmlforest xmlnamespaces xmlparse
    xmlpi xmlroot xmlserialize xmltable

    age array_sample array_shuffle array_sort array_to_json array_to_string clock_timestamp concat_ws convert
    convert_from convert_to current_database current_schema current_schemas date date_add date_part date_subtract
    date_trunc enum_first enum_last enum_range format gen_random_uuid generate_series in_range json_agg json_agg_strict
    json_build_array json_build_object json_object_agg json_object_agg_strict json_object_agg_unique
    json_object_agg_unique_strict json_populate_record json_populate_recordset json_strip_nulls json_to_record
    json_to_recordset json_to_tsvector jsonb_agg jsonb_agg_strict jsonb_build_array jsonb_build_object jsonb_object_agg
    jsonb_object_agg_strict jsonb_object_agg_unique jsonb_object_agg_unique_strict jsonb_path_exists_tz
    jsonb_path_match_tz jsonb_path_query_array_tz jsonb_path_query_first_tz jsonb_path_query_tz jsonb_populate_record
    jsonb_populate_record_valid jsonb_populate_recordset jsonb_strip_nulls jsonb_to_record jsonb_to_recordset
    jsonb_to_tsvector make_timestamptz money now numeric overlaps pg_size_bytes pg_size_pretty pg_sleep
    pg_sleep_for pg_sleep_until phraseto_tsquery plainto_tsquery quote_literal quote_nullable random
    random_normal row_to_json statement_timestamp time timeofday timestamp timestamptz timetz timezone to_char to_date
    to_json to_jsonb to_number to_timestamp to_tsquery to_tsvector transaction_timestamp ts_debug ts_headline ts_parse
    ts_token_type uuidv4 uuidv7 version websearch_to_tsquery xml xml_is_well_formed""")
POSTGRESQL_INSPECTS = words("""
    current_query pg_blocking_pids pg_current_wal_lsn pg_database_size pg_indexes_size pg_is_in_recovery
    pg_last_wal_receive_lsn pg_last_wal_replay_lsn pg_last_xact_replay_timestamp pg_partition_ancestors
    pg_partition_root pg_partition_tree pg_relation_size pg_table_size pg_tablespace_size pg_total_relation_size
    pg_current_wal_flush_lsn pg_current_wal_insert_lsn pg_sequence_last_value pg_xact_commit_timestamp
    pg_column_size satisfies_hash_partition""")
# Marked stable, yet they use up a transaction id, or run SQL or read tables that a string names.
POSTGRESQL_UNSAFE = words("""
    connectby crosstab crosstab2 crosstab3 crosstab4 database_to_xml database_to_xml_and_xmlschema pg_current_xact_id
    schema_to_xml schema_to_xml_and_xmlschema table_to_xml table_to_xml_and_xmlschema txid_current xpath_table""")
# Not immutable only because they draw random numbers or look a word up.
POSTGRESQL_PURE_EXTENSIONS = words("""
    gen_random_bytes gen_random_uuid gen_salt normal_rand unaccent
    uuid_generate_v1 uuid_generate_v1mc uuid_generate_v4""")

DUCKDB_PURE = STANDARD | words("""
    columns error gen_random_uuid generate_series grouping_id icu_calendar_names ifnull json_each json_tree map pg_sleep
    pg_timezone_names random range repeat repeat_row sleep_ms struct try try_cast unlist unnest unpack uuid uuidv4
    uuidv7""")
DUCKDB_INSPECTS = words("""
    bitstring_agg current_setting duckdb_columns duckdb_constraints duckdb_databases duckdb_dependencies
    duckdb_extensions
    duckdb_functions duckdb_indexes duckdb_keywords duckdb_schemas duckdb_sequences duckdb_settings duckdb_tables
    duckdb_types duckdb_views format_type get_block_size getvariable index_key make_type pg_get_constraintdef
    pg_get_viewdef pragma_database_size pragma_show pragma_table_info pragma_version summary""")
# One reads the environment, and the other binds a statement that is given as text.
DUCKDB_UNSAFE = words("getenv json_serialize_plan")

SQLITE_PURE = STANDARD | words("""
    acosh asinh atanh bm25 concat_ws cosh date datetime degrees format generate_series glob group_concat hex highlight
    if ifnull iif instr json json_array json_array_insert json_array_length json_each json_error_position json_extract
    json_group_array json_group_object json_insert json_object json_patch json_pretty json_quote json_remove
    json_replace json_set json_tree json_type json_valid jsonb jsonb_array jsonb_each jsonb_extract jsonb_group_array
    jsonb_group_object jsonb_insert jsonb_object jsonb_patch jsonb_remove jsonb_replace jsonb_set jsonb_tree julianday
    like likelihood likely log2 matchinfo median mod offsets percentile pi pow printf quote radians random randomblob
    sinh snippet soundex sqlite_source_id sqlite_version strftime string_agg tanh time timediff total trunc typeof unhex
    unicode unistr unistr_quote unixepoch unlikely zeroblob""")
SQLITE_INSPECTS = words("""
    dbstat pragma_collation_list pragma_compile_options pragma_database_list pragma_foreign_key_check
    pragma_foreign_key_list pragma_function_list pragma_index_info pragma_index_list pragma_index_xinfo
    pragma_page_count pragma_page_size pragma_table_info pragma_table_list pragma_table_xinfo pragma_user_version
    sqlite_compileoption_get sqlite_compileoption_used""")

MYSQL_PURE = STANDARD | words("""
    add_months adddate addtime aes_decrypt aes_encrypt any_value ascii bin bin_to_uuid bit_and bit_count bit_length
    bit_or bit_xor charset chr coercibility collation column_add column_check column_create column_delete column_exists
    column_get column_json column_list columns compress concat_ws conv convert convert_tz cot crc32 crc32c curdate
    curtime database date date_add date_format date_sub datediff dayname dayofmonth dayofweek dayofyear decode
    decode_oracle degrees distance elt encode export_set extractvalue field find_in_set format format_bytes
    format_pico_time from_base64 from_days from_unixtime get_format group_concat hex hour if ifnull inet6_aton
    inet6_ntoa inet_aton inet_ntoa insert instr is_ipv4 is_ipv4_compat is_ipv4_mapped is_ipv6 is_uuid isnull json_array
    json_array_append json_array_insert json_array_intersect json_arrayagg json_compact json_contains json_contains_path
    json_depth json_detailed json_equals json_exists json_extract json_insert json_key_value json_keys json_length
    json_loose json_merge json_merge_patch json_merge_preserve json_normalize json_object json_object_filter_keys
    json_object_to_array json_objectagg json_overlaps json_pretty json_query json_quote json_remove json_replace
    json_schema_valid json_schema_validation_report json_search json_set json_storage_free json_storage_size json_table
    json_type json_unquote json_valid json_value last_day lcase lengthb locate log2 make_set makedate maketime md5
    median microsecond mid minute mod monthname name_const natural_sort_key now nvl nvl2 oct ord period_add period_diff
    pi pow quarter quote radians rand random_bytes regexp_instr regexp_like regexp_replace regexp_substr repeat reverse
    rownum schema sec_to_time sformat sha sha1 sha2 sleep soundex space std stddev str_to_date strcmp string_to_vector
    subdate substring_index subtime sys_guid sysdate time_format time_to_sec timediff timestampadd timestampdiff
    to_base64 to_char to_days to_number to_seconds trunc truncate ucase uncompress uncompressed_length unhex
    unix_timestamp updatexml utc_date utc_time utc_timestamp uuid uuid_to_bin uuid_v4 uuid_v7 variance vec_distance
    vec_distance_cosine vec_distance_euclidean vec_fromtext vec_totext vector_dim vector_to_string version week weekday
    weekofyear weight_string yearweek rollup_group_item rollup_sum_switcher

    geomcollection geometrycollection linestring mbrcontains mbrcoveredby mbrcovers mbrdisjoint mbrequals mbrintersects
    mbroverlaps mbrtouches mbrwithin multilinestring multipoint multipolygon point polygon st_area st_asbinary
    st_asgeojson st_astext st_aswkb st_aswkt st_boundary st_buffer st_buffer_strategy st_centroid st_collect st_contains
    st_convexhull st_crosses st_difference st_dimension st_disjoint st_distance st_distance_sphere st_endpoint
    st_envelope st_equals st_exteriorring st_frechetdistance st_geohash st_geomcollfromtext st_geomcollfromwkb
    st_geometryfromtext st_geometryn st_geometrytype st_geomfromgeojson st_geomfromtext st_geomfromwkb
    st_hausdorffdistance st_interiorringn st_intersection st_intersects st_isclosed st_isempty st_isring st_issimple
    st_isvalid st_latfromgeohash st_latitude st_length st_linefromtext st_linefromwkb st_lineinterpolatepoint
    st_lineinterpolatepoints st_longfromgeohash st_longitude st_makeenvelope st_mlinefromtext st_mlinefromwkb
    st_mpointfromtext st_mpointfromwkb st_mpolyfromtext st_mpolyfromwkb st_numgeometries st_numinteriorrings
    st_numpoints st_overlaps st_pointatdistance st_pointfromgeohash st_pointfromtext st_pointfromwkb st_pointn
    st_pointonsurface st_polyfromtext st_polyfromwkb st_polygonfromtext st_relate st_simplify st_srid st_startpoint
    st_swapxy st_symdifference st_touches st_transform st_union st_validate st_within st_x st_y""")
MYSQL_INSPECTS = words("""
    benchmark connection_id current_role current_user is_free_lock is_used_lock session_user system_user user""")

# Catalogs that hold passwords or the content of files, and tables that act when they are read.
CLOSED_TABLES = {
    "postgres": words("""
        pg_authid pg_file_settings pg_hba_file_rules pg_ident_file_mappings pg_shadow pg_subscription pg_user_mapping
        pg_user_mappings _pg_user_mappings user_mapping_options"""),
    "mysql": words("""
        innodb_cmp_per_index_reset innodb_cmp_reset innodb_cmpmem_reset mysql.global_priv mysql.password_history
        mysql.servers mysql.slave_master_info mysql.user"""),
    "sqlite": words("pragma_incremental_vacuum pragma_optimize pragma_wal_checkpoint sqlite_dbpage sqlite_stmt"),
}
