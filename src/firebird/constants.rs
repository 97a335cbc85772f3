//! The numbers of Firebird's API, under the names that its headers give them.
//!
//! They come from `consts_pub.h`, `inf_pub.h`, `sqlda_pub.h` and `iberror.h`. Add one here when a
//! job needs it.

// The headers' own spelling is what people search for.
#![allow(non_upper_case_globals)]

// The database parameter block.
pub const isc_dpb_version1: u8 = 1;
pub const isc_dpb_page_size: u8 = 4;
pub const isc_dpb_force_write: u8 = 24;
pub const isc_dpb_user_name: u8 = 28;
pub const isc_dpb_lc_ctype: u8 = 48;
pub const isc_dpb_sql_role_name: u8 = 60;
pub const isc_dpb_sql_dialect: u8 = 63;
pub const isc_dpb_set_db_charset: u8 = 68;
pub const isc_dpb_no_db_triggers: u8 = 72;
pub const isc_dpb_utf8_filename: u8 = 77;

// The transaction parameter block.
pub const isc_tpb_consistency: u8 = 1;
pub const isc_tpb_concurrency: u8 = 2;
pub const isc_tpb_version3: u8 = 3;
pub const isc_tpb_wait: u8 = 6;
pub const isc_tpb_nowait: u8 = 7;
pub const isc_tpb_read: u8 = 8;
pub const isc_tpb_write: u8 = 9;
pub const isc_tpb_read_committed: u8 = 15;
pub const isc_tpb_rec_version: u8 = 17;
pub const isc_tpb_no_rec_version: u8 = 18;

// The service parameter block.
pub const isc_spb_version: u8 = 2;
pub const isc_spb_current_version: u8 = 2;
pub const isc_spb_user_name: u8 = 28;
pub const isc_spb_dbname: u8 = 106;
pub const isc_spb_verbose: u8 = 107;
pub const isc_spb_verbint: u8 = 114;
pub const isc_spb_options: u8 = 108;
pub const isc_spb_utf8_filename: u8 = 118;

// What a service can do.
pub const isc_action_svc_backup: u8 = 1;
pub const isc_action_svc_restore: u8 = 2;
pub const isc_action_svc_repair: u8 = 3;
pub const isc_action_svc_properties: u8 = 8;
pub const isc_action_svc_db_stats: u8 = 11;
pub const isc_action_svc_nbak: u8 = 20;
pub const isc_action_svc_validate: u8 = 30;

// A backup.
pub const isc_spb_bkp_file: u8 = 5;
pub const isc_spb_bkp_parallel_workers: u8 = 21;

// Its bits for `isc_spb_options`.
pub const isc_spb_bkp_ignore_checksums: u32 = 0x01;
pub const isc_spb_bkp_ignore_limbo: u32 = 0x02;
pub const isc_spb_bkp_no_garbage_collect: u32 = 0x08;
pub const isc_spb_bkp_non_transportable: u32 = 0x20;
pub const isc_spb_bkp_convert: u32 = 0x40;
pub const isc_spb_bkp_expand: u32 = 0x80;
pub const isc_spb_bkp_no_triggers: u32 = 0x8000;
pub const isc_spb_bkp_zip: u32 = 0x1_0000;
pub const isc_spb_bkp_direct_io: u32 = 0x2_0000;

// A restore.
pub const isc_spb_res_skip_data: u8 = 8;
pub const isc_spb_res_skip_schema_data: u8 = 22;
pub const isc_spb_res_include_schema_data: u8 = 23;
pub const isc_spb_res_buffers: u8 = 9;
pub const isc_spb_res_page_size: u8 = 10;
pub const isc_spb_res_access_mode: u8 = 12;
pub const isc_spb_res_fix_fss_data: u8 = 13;
pub const isc_spb_res_fix_fss_metadata: u8 = 14;
pub const isc_spb_res_stat: u8 = 15;
pub const isc_spb_res_include_data: u8 = 19;
pub const isc_spb_res_parallel_workers: u8 = 21;
pub const isc_spb_res_am_readwrite: u8 = 40;

// Its bits for `isc_spb_options`.
pub const isc_spb_res_metadata_only: u32 = 0x0004;
pub const isc_spb_res_deactivate_idx: u32 = 0x0100;
pub const isc_spb_res_no_shadow: u32 = 0x0200;
pub const isc_spb_res_no_validity: u32 = 0x0400;
pub const isc_spb_res_one_at_a_time: u32 = 0x0800;
pub const isc_spb_res_create: u32 = 0x2000;
pub const isc_spb_res_use_all_space: u32 = 0x4000;

// A validation, a mend or a sweep.
pub const isc_spb_rpr_par_workers: u8 = 52;

// Their bits for `isc_spb_options`.
pub const isc_spb_rpr_validate_db: u32 = 0x01;
pub const isc_spb_rpr_sweep_db: u32 = 0x02;
pub const isc_spb_rpr_mend_db: u32 = 0x04;
pub const isc_spb_rpr_check_db: u32 = 0x10;
pub const isc_spb_rpr_ignore_checksum: u32 = 0x20;
pub const isc_spb_rpr_full: u32 = 0x80;

// A change of a database's properties.
pub const isc_spb_prp_page_buffers: u8 = 5;
pub const isc_spb_prp_sweep_interval: u8 = 6;
pub const isc_spb_prp_write_mode: u8 = 12;
pub const isc_spb_prp_wm_async: u8 = 37;
pub const isc_spb_prp_wm_sync: u8 = 38;
pub const isc_spb_prp_access_mode: u8 = 13;
pub const isc_spb_prp_am_readwrite: u8 = 40;
pub const isc_spb_prp_replica_mode: u8 = 46;
pub const isc_spb_prp_rm_none: u8 = 0;

// Its bits for `isc_spb_options`.
pub const isc_spb_prp_db_online: u32 = 0x0200;

// The bits of gstat's switches for `isc_spb_options`.
pub const isc_spb_sts_data_pages: u32 = 0x01;
pub const isc_spb_sts_hdr_pages: u32 = 0x04;
pub const isc_spb_sts_idx_pages: u32 = 0x08;
pub const isc_spb_sts_sys_relations: u32 = 0x10;
pub const isc_spb_sts_record_versions: u32 = 0x20;
pub const isc_spb_sts_encryption: u32 = 0x100;

// The parameters of nbackup, and its one option.
pub const isc_spb_nbk_level: u8 = 5;
pub const isc_spb_nbk_file: u8 = 6;
pub const isc_spb_nbk_direct: u8 = 7;
pub const isc_spb_nbk_no_triggers: u32 = 0x01;

// Questions to a service, and the marks in its answers.
pub const isc_info_end: u8 = 1;
pub const isc_info_truncated: u8 = 2;
pub const isc_info_data_not_ready: u8 = 4;
pub const isc_info_svc_server_version: u8 = 55;
pub const isc_info_svc_line: u8 = 62;
pub const isc_info_svc_timeout: u8 = 64;

// Questions about a connection.
pub const isc_info_fetches: u8 = 7;
pub const isc_info_read_seq_count: u8 = 23;
pub const isc_info_read_idx_count: u8 = 24;
pub const isc_info_insert_count: u8 = 25;
pub const isc_info_update_count: u8 = 26;
pub const isc_info_delete_count: u8 = 27;
pub const isc_info_next_transaction: u8 = 107;

// Questions about a statement, and the items in their answers.
pub const isc_info_sql_stmt_type: u8 = 21;
pub const isc_info_sql_stmt_select: u8 = 1;
pub const isc_info_sql_stmt_insert: u8 = 2;
pub const isc_info_sql_stmt_update: u8 = 3;
pub const isc_info_sql_stmt_delete: u8 = 4;
pub const isc_info_sql_stmt_ddl: u8 = 5;
pub const isc_info_sql_stmt_exec_procedure: u8 = 8;
pub const isc_info_sql_stmt_start_trans: u8 = 9;
pub const isc_info_sql_stmt_commit: u8 = 10;
pub const isc_info_sql_stmt_rollback: u8 = 11;
pub const isc_info_sql_stmt_select_for_upd: u8 = 12;
pub const isc_info_sql_stmt_set_generator: u8 = 13;
pub const isc_info_sql_stmt_savepoint: u8 = 14;
pub const isc_info_sql_get_plan: u8 = 22;
pub const isc_info_sql_records: u8 = 23;
pub const isc_info_req_insert_count: u8 = 14;
pub const isc_info_req_update_count: u8 = 15;
pub const isc_info_req_delete_count: u8 = 16;

// Dynamic SQL.
pub const SQLDA_VERSION1: u16 = 1;
pub const SQL_DIALECT_V6: u16 = 3;
pub const DSQL_close: u16 = 1;
pub const DSQL_unprepare: u16 = 4;

// The types of columns and parameters.
pub const SQL_VARYING: i16 = 448;
pub const SQL_TEXT: i16 = 452;
pub const SQL_DOUBLE: i16 = 480;
pub const SQL_FLOAT: i16 = 482;
pub const SQL_LONG: i16 = 496;
pub const SQL_SHORT: i16 = 500;
pub const SQL_TIMESTAMP: i16 = 510;
pub const SQL_BLOB: i16 = 520;
pub const SQL_ARRAY: i16 = 540;
pub const SQL_TYPE_TIME: i16 = 560;
pub const SQL_TYPE_DATE: i16 = 570;
pub const SQL_INT64: i16 = 580;
pub const SQL_INT128: i16 = 32752;
pub const SQL_TIMESTAMP_TZ: i16 = 32754;
pub const SQL_TIME_TZ: i16 = 32756;
pub const SQL_DEC16: i16 = 32760;
pub const SQL_DEC34: i16 = 32762;
pub const SQL_BOOLEAN: i16 = 32764;
pub const SQL_NULL: i16 = 32766;
pub const isc_blob_text: i16 = 1;

// Character sets. `CS_dynamic` stands for the connection's.
pub const CS_NONE: u8 = 0;
pub const CS_BINARY: u8 = 1;
pub const CS_UTF8: u8 = 4;
pub const CS_dynamic: u8 = 127;

// What `fb_cancel_operation` does.
pub const fb_cancel_disable: u16 = 1;
pub const fb_cancel_enable: u16 = 2;
pub const fb_cancel_raise: u16 = 3;

// What an item of a status vector contains.
pub const isc_arg_gds: isize = 1;
pub const isc_arg_unix: isize = 7;
pub const isc_arg_win32: isize = 17;

// Why an engine is shut down.
pub const fb_shutrsn_app_stopped: i32 = -3;

// The status codes that fblab acts on.
pub const isc_deadlock: i64 = 335_544_336;
pub const isc_lock_conflict: i64 = 335_544_345;
pub const isc_update_conflict: i64 = 335_544_451;
pub const isc_obj_in_use: i64 = 335_544_453;
pub const isc_convert_error: i64 = 335_544_334;
pub const isc_dsql_error: i64 = 335_544_569;
pub const isc_sqlerr: i64 = 335_544_436;
pub const isc_no_meta_update: i64 = 335_544_351;
pub const isc_no_priv: i64 = 335_544_352;
pub const isc_dsql_token_unk_err: i64 = 335_544_634;
pub const isc_stack_trace: i64 = 335_544_842;
pub const isc_string_truncation: i64 = 335_544_914;
pub const isc_trunc_limits: i64 = 335_545_033;
pub const isc_eds_connection: i64 = 335_544_921;
pub const isc_eem_engine_notfound: i64 = 335_545_001;
pub const isc_suspend_without_returns: i64 = 335_545_265;
pub const isc_dsql_alter_charset_failed: i64 = 336_397_258;
pub const isc_dsql_revoke_failed: i64 = 336_397_320;
pub const isc_pman_cannot_load_plugin: i64 = 335_545_004;
pub const isc_cancelled: i64 = 335_544_794;
pub const isc_segment: i64 = 335_544_366;
pub const isc_segstr_eof: i64 = 335_544_367;
pub const isc_bug_check: i64 = 335_544_333;
pub const isc_db_corrupt: i64 = 335_544_335;
pub const isc_invalid_blr: i64 = 335_544_343;
pub const isc_badpagtyp: i64 = 335_544_403;
pub const isc_corrupt: i64 = 335_544_404;
pub const isc_badpage: i64 = 335_544_405;
pub const isc_out_of_temp_space: i64 = 335_544_985;
pub const isc_gbak_disk_space_ex: i64 = 336_331_022;
pub const isc_conf_access_denied: i64 = 335_544_831;
pub const isc_modnotfound: i64 = 335_544_932;
pub const isc_charset_not_installed: i64 = 335_544_854;
pub const isc_collation_not_installed: i64 = 335_544_855;
pub const isc_icu_entrypoint: i64 = 335_545_166;
pub const isc_icu_library: i64 = 335_545_167;
pub const isc_transliteration_failed: i64 = 335_544_565;
pub const isc_malformed_string: i64 = 335_544_849;
pub const isc_not_valid: i64 = 335_544_347;
pub const isc_no_dup: i64 = 335_544_349;
pub const isc_foreign_key: i64 = 335_544_466;
pub const isc_unique_key_violation: i64 = 335_544_665;
pub const isc_syntaxerr: i64 = 335_544_390;
pub const isc_funnotdef: i64 = 335_544_438;
pub const isc_except: i64 = 335_544_517;
pub const isc_check_constraint: i64 = 335_544_558;
pub const isc_dsql_field_err: i64 = 335_544_578;
pub const isc_dsql_relation_err: i64 = 335_544_580;
pub const isc_dsql_procedure_err: i64 = 335_544_581;
pub const isc_bad_proc_BLR: i64 = 335_544_876;
pub const isc_not_valid_for_var: i64 = 335_544_879;
pub const isc_not_valid_for: i64 = 335_544_880;
pub const isc_bad_db_format: i64 = 335_544_323;
pub const isc_io_open_err: i64 = 335_544_734;
pub const isc_bad_fun_BLR: i64 = 335_544_994;
pub const isc_protect_sys_tab: i64 = 335_545_030;
pub const isc_gbak_inv_bkup_ver2: i64 = 336_331_096;
pub const isc_gbak_no_db_desc: i64 = 336_330_784;
pub const isc_gbak_rec_len_exp: i64 = 336_330_791;
pub const isc_gbak_exp_data_type: i64 = 336_330_793;
pub const isc_gbak_unk_rec_type: i64 = 336_330_795;
pub const isc_gbak_unexp_eof: i64 = 336_330_802;
